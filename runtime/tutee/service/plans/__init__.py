"""Use cases for whole jobs: showing them, running them, correcting them, and their goals."""
