"""Errors that a user can act on. Each message gives the fact, the likely cause and the way out."""


class TuteeError(Exception):
    """A refusal. `code` is stable, and reaches remote clients as it is."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class InputError(TuteeError, ValueError):
    """A value, recording or file that cannot be used."""

    def __init__(self, message: str, code: str = "bad_input") -> None:
        super().__init__(code, message)


class DeclinedError(TuteeError):
    """A person did not agree to go on, so a run ends as "declined"."""

    def __init__(self, message: str = "The answer was no.") -> None:
        super().__init__("declined", message)
