"""Finds the code that a task is about, from its words, its failures and what its tests execute."""
