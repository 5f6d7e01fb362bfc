"""Turns a use case into an API method. Its signature is the schema; its docstring, the manual."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import msgspec

Handler = TypeVar("Handler", bound=Callable[..., Any])

# The request's `once`, if a retry could outlive this daemon. It is stored with what it teaches.
asked_once: ContextVar[str] = ContextVar("asked_once", default="")


class MotionToken(NamedTuple):
    """Permission to move the robot, which any later stop revokes. A method that has the keyword
    parameter `token` gets its request's, and passes it on to whatever it sets going."""

    asked_at: float  # on the daemon's clock: the request was sent no earlier
    sender: Hashable  # its connection, or the microphone


class Access(StrEnum):
    """What a caller must be trusted with."""

    STOP = "stop"  # anyone admitted; never refused for being late
    VIEW = "view"  # changes nothing
    SENSE = "sense"  # tells the daemon about the world
    OPERATE = "operate"


def method(name: str, access: Access = Access.OPERATE) -> Callable[[Handler], Handler]:
    def mark(handler: Handler) -> Handler:
        handler.__dict__["api"] = (name, access)
        return handler

    return mark


class Method:
    def __init__(self, handler: Callable[..., Any]) -> None:
        self.handler = handler
        self.name: str
        self.access: Access
        self.name, self.access = handler.__dict__["api"]
        self.takes_token = "token" in handler.__annotations__
        if self.takes_token and self.access != Access.OPERATE:
            raise TypeError(f"{self.name} takes a token, so only an operator may call it")

    @cached_property
    def parameters(self) -> type[msgspec.Struct]:
        """The token, and keyword-only parameters, come from inside the daemon and are left out."""
        fields: list[Any] = [
            (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
            for p in inspect.signature(self.handler).parameters.values()
            if p.kind is not p.KEYWORD_ONLY and p.name != "token"
        ]
        return msgspec.defstruct(self.name, fields, forbid_unknown_fields=True)

    @cached_property
    def description(self) -> dict[str, Any]:
        result = inspect.signature(self.handler).return_annotation
        return {
            "summary": " ".join((self.handler.__doc__ or "").split()),
            "access": self.access,
            "params": _schema(self.parameters),
            "result": _schema(dict if result is None else result),
        }


def methods_of(owners: Iterable[object]) -> dict[str, Method]:
    found = (
        Method(getattr(owner, attribute))
        for owner in owners
        for attribute, value in vars(type(owner)).items()
        if inspect.isfunction(value) and "api" in value.__dict__
    )
    return {each.name: each for each in found}


def _schema(annotation: object) -> dict[str, Any]:
    """JSON Schema, with the outermost type written in place."""
    schema = msgspec.json.schema(annotation, schema_hook=lambda _array: {"type": "array"})
    if reference := schema.pop("$ref", None):
        schema |= schema["$defs"][reference.rpartition("/")[2]]
    return schema
