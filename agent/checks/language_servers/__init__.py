"""Asks the user's language servers which errors an edit has brought in."""
