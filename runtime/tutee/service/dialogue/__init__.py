"""Spoken and typed sentences: what each asks for, and the reply."""
