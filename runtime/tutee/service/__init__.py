"""The use cases. Voice, the command line, the console and remote clients all come through here.

Everything runs on one event loop. Fits, plans and the disk go to threads, so that a stop is never
kept waiting. `wiring.py` builds the layers; docs/architecture.md describes them.
"""
