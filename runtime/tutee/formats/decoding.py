"""Reads a file as text."""

from pathlib import Path

from bs4 import UnicodeDammit

from tutee.formats.options import check_size


def read_text(path: Path) -> str:
    """By its byte order mark if it has one, else as UTF-8 if that is valid, else Windows-1252."""
    check_size(path.stat().st_size)
    data = path.read_bytes() or b"\n"  # the library logs a failure for no bytes at all
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return decoded.unicode_markup or ""
