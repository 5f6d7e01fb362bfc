"""The service's child processes: their table, their supervisor, and the messages between them.

Nothing is imported here, so that a child loads `channel` alone.
"""
