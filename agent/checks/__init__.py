"""What judges the code beside its tests: named checks, such as types and lint, and language servers."""
