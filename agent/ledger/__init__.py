"""The SQLite journal, and the accounts that are views over it."""
