"""Decodes requests. Decoding holds the GIL, so no request may take long over it."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, structs

from tutee._native.msgpack_reader import count_values, numbers
from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.protocol import MAX_REQUEST_BYTES
from tutee.protocol.methods import Method
from tutee.protocol.types import Name

LARGE = 2**16  # bytes, from which a request is decoded on a thread
MAX_VALUES = 12_000_000  # ten minutes at 1 kHz of seven joints with their efforts
MAX_OTHER_VALUES = 100_000  # that are neither numbers nor arrays
MAX_ID_BYTES = 4096
NIL, EMPTY_MAP = Raw(b"\xc0"), Raw(b"\x80")
UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
BOUND = re.compile(r"Expected `(int|float)` ([<>]=?) ([-+.e\d]+) - at `\$\.(.+)`")
BOUNDS = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}

Moment = Annotated[float, Meta(ge=-1e18, le=1e18)]  # on the daemon's clock


class Expiry(Struct, forbid_unknown_fields=True):
    boot_id: Name
    at: Moment
    sent_at: Moment | None = None


class RequestId(Struct):
    id: Raw = NIL


class Request(RequestId, forbid_unknown_fields=True, kw_only=True):
    method: Name
    params: Raw = EMPTY_MAP
    once: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    expires: Expiry | None = None


class RefusedError(TuteeError):
    """A message that is turned away as it is decoded, with its id if that much could be read."""

    def __init__(self, code: str, message: str, request_id: Raw = NIL) -> None:
        super().__init__(code, message)
        self.request_id = request_id


_decode_request = msgspec.msgpack.Decoder(Request).decode


def parse(message: memoryview) -> Request:
    if len(message) >= LARGE:
        _check_size(message)
    try:
        request = _decode_request(message)
    except UNREADABLE as error:
        raise RefusedError(
            "bad_request",
            f"A request is one MessagePack map with id, method and params: {error!s:.200}.",
            id_of(message),
        ) from None
    if len(request.id) > MAX_ID_BYTES:
        raise RefusedError("too_large", f"An id may take {MAX_ID_BYTES} bytes.")
    request.id = request.id.copy()  # a view would keep the whole message in memory
    return request


class Parameters:
    """Decodes one method's parameters. Each `Array`, alone or by name, goes straight into NumPy."""

    def __init__(self, method: Method) -> None:
        self._method = method
        fields = structs.fields(method.parameters)
        self._arrays = {f.name: f.required for f in fields if f.type in (Array, Array | None)}
        self._maps = [f.name for f in fields if f.type == dict[Name, Array] | None]
        as_raw: list[Any] = [
            (name, Raw) if required else (name, Raw, NIL) for name, required in self._arrays.items()
        ]
        as_raw += [(name, dict[Name, Raw] | None, None) for name in self._maps]
        schema = msgspec.defstruct(method.name, as_raw, bases=(method.parameters,))
        self._decode = msgspec.msgpack.Decoder(schema).decode

    def decode(self, params: Raw) -> dict[str, Any]:
        try:
            arguments = structs.asdict(self._decode(EMPTY_MAP if params == NIL else params))
        except UNREADABLE as error:
            problem = f"{error!s:.200}"
            raise _out_of_bounds(problem) or self._refusal(problem) from None
        for name, required in self._arrays.items():
            raw = arguments[name]
            arguments[name] = self._array(name, raw) if required or raw != NIL else None
        for name in self._maps:
            for key, raw in (arguments[name] or {}).items():
                arguments[name][key] = self._array(f"{name}.{key}", raw)
        return arguments

    def _array(self, name: str, raw: Raw) -> Array:
        if (array := numbers(raw)) is None:
            raise self._refusal(f"`{name}` must be a list of numbers, or of equal rows of them")
        return array

    def _refusal(self, problem: str) -> TuteeError:
        names = ", ".join(self._method.parameters.__struct_fields__) or "no parameters"
        return TuteeError("bad_params", f"{problem}. {self._method.name} takes {names}.")


def _out_of_bounds(problem: str) -> TuteeError | None:
    """Puts msgspec's commonest complaint in plain words."""
    if not (found := BOUND.fullmatch(problem)):
        return None
    kind, relation, bound, name = found.groups()
    noun = "a number" if kind == "float" else "a whole number"
    return TuteeError("bad_params", f"{name} must be {noun}, {BOUNDS[relation]} {float(bound):g}.")


def _check_size(message: memoryview) -> None:
    values, others = count_values(message)
    if len(message) > MAX_REQUEST_BYTES or values > MAX_VALUES or others > MAX_OTHER_VALUES:
        raise RefusedError(
            "too_large",
            f"A request may hold {MAX_REQUEST_BYTES >> 20} MiB, and {MAX_VALUES} values, of which "
            f"{MAX_OTHER_VALUES} other than numbers and lists. Send less at a time.",
            id_of(message),
        )


def id_of(message: memoryview) -> Raw:
    try:
        request_id = msgspec.msgpack.decode(message, type=RequestId).id
    except UNREADABLE:
        return NIL
    return request_id.copy() if len(request_id) <= MAX_ID_BYTES else NIL
