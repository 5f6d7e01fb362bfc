"""What every feature is built on: events, storage, questions, names and background work."""
