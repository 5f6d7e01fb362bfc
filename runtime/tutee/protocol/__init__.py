"""What the daemon and its clients agree on. docs/protocol.md is the specification."""

MAX_REQUEST_BYTES = 96 * 2**20  # room for the longest demonstration, with its efforts
MAX_SAMPLES = 600_000  # in one demonstration: ten minutes at 1 kHz

# The base frame's directions, in words.
DIRECTIONS = {
    "forward": (1, 0, 0),
    "back": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "up": (0, 0, 1),
    "down": (0, 0, -1),
}
