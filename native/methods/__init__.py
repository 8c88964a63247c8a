"""The statistical methods, one file or folder each."""
