"""The methods as their references define them, in plain numpy, for the inputs on which R cannot be asked.

They are slow and share no numerics with the ports, but for R's random stream. The tests hold each to R.
"""
