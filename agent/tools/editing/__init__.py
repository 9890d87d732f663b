"""How an edit finds its place, and reaches the disk without changing any other byte."""
