import os

# TUTEE_ENDURANCE=0.05 tries a twentieth of each trial.
SHARE = float(os.environ.get("TUTEE_ENDURANCE", 1))
