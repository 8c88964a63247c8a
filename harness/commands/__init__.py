"""One module per command: its options, and the calls that carry it out."""
