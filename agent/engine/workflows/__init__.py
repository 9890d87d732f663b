"""What opens, checks and ends each kind of task."""
