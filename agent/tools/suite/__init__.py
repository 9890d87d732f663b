"""The project's test command: finding it, and narrowing it to some tests."""
