"""Finding things, tags and calibration, and a job that is done by sight."""
