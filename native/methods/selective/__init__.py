"""Selective editing: which records have changed oddly, hold an error, or matter to a total."""
