"""The set-up that people keep for Claude Code, read as settings of ours."""
