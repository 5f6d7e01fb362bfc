"""What is done about each intent, by topic. A handler returns None for one that is not its own."""
