"""Numerics and input checks that several methods share."""
