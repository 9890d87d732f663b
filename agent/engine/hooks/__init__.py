"""The user's own commands around calls and messages, in Claude Code's protocol.

A session that has no hooks imports none of this.
"""
