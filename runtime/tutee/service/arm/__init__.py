"""The arm: its state, its runs, plain moves, streams, and the world around it."""
