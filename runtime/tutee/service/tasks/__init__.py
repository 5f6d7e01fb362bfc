"""Decision tasks in the daemon: each is an arbiter, its stored examples and its questions."""
