"""YAML and JSON: JointTrajectory messages, lists of waypoints, and a record for each sample."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from tutee.errors import InputError
from tutee.formats.columns import Episode
from tutee.formats.decoding import read_text
from tutee.formats.named_waypoints import with_waypoints_listed
from tutee.formats.nested_data import episodes_in
from tutee.formats.options import ReadOptions, warn

MAX_BYTES = 1 << 26  # each value becomes a Python object
MAX_DEPTH, MAX_VALUES = 32, 10_000_000
# It builds only maps, lists and text, whatever the tags say, so no file can run code.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(path: Path, options: ReadOptions) -> list[Episode]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError("It holds over 64 MiB. Cut out the motion, or save it as CSV.")
    text = read_text(path).replace("\0", "").strip()
    is_json = path.suffix.lower() not in (".yaml", ".yml") and text[:1] in ("{", "[")
    try:
        documents = _json_documents(text) if is_json else _yaml_documents(text)
        data = documents[0] if len(documents) == 1 else documents
        data = with_waypoints_listed(data, options.arm.joints if options.arm else ())
        return episodes_in(data, options, waypoints=True)
    except (json.JSONDecodeError, yaml.YAMLError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())[:300]
        raise InputError(f"It is not valid {'JSON' if is_json else 'YAML'}: {cause}.") from None
    except RecursionError:
        raise _too_deep() from None


def _json_documents(text: str) -> list[Any]:
    """One, or one on each line."""
    documents: list[Any] = []
    decoder, at, space = json.JSONDecoder(parse_int=float), 0, re.compile(r"\s*")
    while at < len(text):
        try:
            document, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError:
            if len(documents) < 2 or "\n" in text[at:]:
                raise
            warn(
                "The last line is unfinished and was left out. The recording was probably cut off."
            )
            break
        documents.append(document)
        at = space.match(text, end).end()  # type: ignore[union-attr]
    return documents


def _yaml_documents(text: str) -> list[Any]:
    """One, or many between lines of ---, as `ros2 topic echo` prints them."""
    _check_expansion(text)
    documents = [each for each in yaml.load_all(text, LOADER) if isinstance(each, dict | list)]
    is_echo = len(documents) > 2 and "position" in documents[0]
    if is_echo and not text.endswith("---") and len(documents[-1]) < len(documents[0]):
        warn("The last message is unfinished and was left out.")
        documents.pop()
    return documents


def _check_expansion(text: str) -> None:
    """Aliases let a small file stand for very many values, and nesting overflows the C parser."""
    total = 0
    sizes: dict[str | None, int] = {}  # by anchor
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise _too_deep()
        if total > MAX_VALUES:
            raise InputError("It holds over ten million values. Save the motion as CSV.")


def _too_deep() -> InputError:
    return InputError("It is nested too deeply to be a recording. Save the motion alone.")
