"""Questions to git that can only read: about the history, and about a change that is to be reviewed."""
