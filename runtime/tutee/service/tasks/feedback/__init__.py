"""Tasks that learn from feedback: verdicts, hints, words, rewards and preferences."""
