"""One reader for each runner. Each is shown every line, in order, and keeps little."""
