"""Hearing and speaking. `process` is the service's side, and `offline` listens without a daemon.

Nothing is imported here, so that the speech process loads only what it uses.
"""
