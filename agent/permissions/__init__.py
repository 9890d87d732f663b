"""Whether a call may run: typed requests, the user's rules, and what a shell command would do."""
