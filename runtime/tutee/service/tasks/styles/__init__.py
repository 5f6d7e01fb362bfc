"""MIND MELD in the daemon: teachers' calibrations, and their labels corrected by them."""
