"""The shape of each driver's arm."""
