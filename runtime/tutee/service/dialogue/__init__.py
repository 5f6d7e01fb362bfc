"""Talking with the robot. Each intent is one of the use cases that the API also serves."""
