"""Fetches the model for the service, which loads neither OpenCV nor an HTTP client itself.

If that fails, it prints the reason for the user, and exits with status 1.
"""

import sys

from tutee.errors import TuteeError
from tutee.vision import model

if __name__ == "__main__":
    try:
        model.install()
    except TuteeError as error:
        print(error)
        sys.exit(1)
