"""Improving a skill without showing it again: by practice, and by advice."""
