"""The camera: what it sees, what it is shown, and its calibration."""
