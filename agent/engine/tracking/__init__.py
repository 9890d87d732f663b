"""Puts each change to a file on record, with whose it is, in a way that survives a kill."""
