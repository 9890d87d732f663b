"""Runs regression tasks under several policies, grades them, and compares the results."""
