"""What to review first: the suspect cell of each flagged record, and its impact on the totals."""
