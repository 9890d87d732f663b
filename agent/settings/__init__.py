"""Settings: what they are, where they come from, and which of a repository's own are trusted."""
