"""One module for each family of formats. All but `delimited` and `frames` load on first use."""
