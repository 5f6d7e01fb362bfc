"""From the bytes of a request to its reply. Whatever comes in gets an answer."""

import asyncio
import difflib
import logging
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Container
from functools import cache, partial
from inspect import iscoroutinefunction
from typing import Any, NamedTuple

from msgspec import Raw

from tutee.api.connections import Connection
from tutee.api.keys import Key
from tutee.api.outcomes import Body, Outcome, PendingRequests, ReplyCache, busy
from tutee.api.requests import LARGE, NIL, Parameters, RefusedError, Request, parse
from tutee.api.workers import JobSource, source
from tutee.errors import TuteeError
from tutee.protocol.encoding import encode
from tutee.protocol.methods import Access, Method, MotionToken, asked_once

log = logging.getLogger(__name__)


class Caller(NamedTuple):
    key: Key | None  # None on the local socket
    connection: Connection
    reply: Callable[[Raw, Body], None]  # takes the request's id
    asked_at: float  # these two as in Message
    began_at: float


class Dispatcher:
    def __init__(self, methods: dict[str, Method], boot_id: str, stored: Container[str]) -> None:
        """`stored` holds the `asked_once` of requests that have changed the store."""
        self._stored = stored
        self._methods = methods
        self._boot_id = boot_id
        self._parameters = cache(Parameters)
        self._coroutines = {
            method for method in methods.values() if iscoroutinefunction(method.handler)
        }
        # Each key, and each kind of work, has its own limits, so that none can crowd out another.
        self._caches: defaultdict[object, ReplyCache] = defaultdict(ReplyCache)
        self._pending: dict[tuple[Key | None, Access | None], PendingRequests] = {}

    def abandon(self, connection: Connection) -> None:
        """Drops the work of a client that has gone, where that would have changed nothing."""
        for (_, access), pending in self._pending.items():
            if access == Access.VIEW:
                pending.cancel(connection)

    def handle(self, message: memoryview, caller: Caller) -> bool:
        """Replies once: at once if the method never waits, and otherwise when it is done.

        Returns whether it has started a task.
        """
        asked_once.set("")
        if len(message) < LARGE:
            return self._serve(partial(self._decode, message, caller.key), len(message), caller)
        pending = self._pending_of(caller.key, None)
        try:
            pending.make_room(caller.connection, len(message))
        except TuteeError as error:
            caller.reply(NIL, failure(error))
            return False
        is_operator = not caller.key or caller.key.role == "operator"
        source.set(JobSource(caller.key, caller.connection, "", only_views=not is_operator))
        decoding = asyncio.get_running_loop().run_in_executor(
            None, self._decode, message, caller.key
        )
        pending.add(decoding, caller.connection, size := len(message))
        decoding.add_done_callback(
            lambda done: None if done.cancelled() else self._serve(done.result, size, caller)
        )
        return False

    def _decode(
        self, message: memoryview, key: Key | None
    ) -> tuple[Request, Method, dict[str, Any]]:
        request = parse(message)
        try:
            method = self._find(request.method)
            if key and not key.may_call(method):
                raise TuteeError(
                    "forbidden",
                    f"The key {key.name} has the role {key.role}, which may not call "
                    f"{method.name}. Use an operator's key.",
                )
            return request, method, self._parameters(method).decode(request.params)
        except TuteeError as error:
            raise RefusedError(error.code, str(error), request.id) from None

    def _serve(
        self,
        decoded: Callable[[], tuple[Request, Method, dict[str, Any]]],
        size: int,
        caller: Caller,
    ) -> bool:
        request_id = NIL
        try:
            request, method, arguments = decoded()
            request_id = request.id
            if method.takes_token:
                arguments["token"] = MotionToken(self._asked_at(request, caller), caller.connection)
            source.set(
                JobSource(caller.key, caller.connection, method.name, method.access == Access.VIEW)
            )
            outcome = self._outcome(request, method, arguments, size, caller)
        except RefusedError as error:
            request_id, outcome = error.request_id, failure(error)
        except Exception as error:
            outcome = failure(error)
        if isinstance(outcome, tuple):
            caller.reply(request_id, outcome)
            return False
        outcome.add_done_callback(lambda done: caller.reply(request_id, _body_of(done)))
        return True

    def _asked_at(self, request: Request, caller: Caller) -> float:
        """A time that is earlier than every stop that the request may have been sent before."""
        expires = request.expires
        if expires and expires.sent_at is not None and expires.boot_id == self._boot_id:
            return min(caller.asked_at, expires.sent_at)
        return caller.began_at

    def _outcome(
        self, request: Request, method: Method, arguments: dict[str, Any], size: int, caller: Caller
    ) -> Outcome:
        if method.access == Access.STOP:
            return self._call(method, arguments, size, caller)
        if caller.connection.is_closed and method.access == Access.VIEW:
            raise busy()
        once = request.once if method.access != Access.VIEW else None  # looking again is harmless
        replies = self._caches[caller.key and caller.key.public, method.access]
        if once and (outcome := replies.get(once)):
            if isinstance(outcome, tuple):
                return outcome
            return self._start(partial(_await_first, outcome), Access.VIEW, 0, caller)
        self._check_expiry(request)
        lasting = (
            f"{caller.key and caller.key.public} {once}" if once and not request.expires else ""
        )
        if lasting in self._stored:
            raise TuteeError("done_already", "This request has run before, and was stored.")
        asked_once.set(lasting)
        outcome = self._call(method, arguments, size, caller)
        if once:
            _cache_reply(
                replies, once, request.expires.at if request.expires else math.inf, outcome
            )
        return outcome

    def _call(
        self, method: Method, arguments: dict[str, Any], size: int, caller: Caller
    ) -> Outcome:
        if method in self._coroutines:
            return self._start(partial(_finish, method, arguments), method.access, size, caller)
        try:
            return _success(method.handler(**arguments))
        except Exception as error:
            return failure(error)

    def _start(
        self, work: Callable[[], Awaitable[Body]], access: Access, size: int, caller: Caller
    ) -> asyncio.Task[Body]:
        pending = self._pending_of(caller.key, access)
        pending.make_room(caller.connection, size)
        task = asyncio.ensure_future(work())
        pending.add(task, caller.connection, size)
        return task

    def _pending_of(self, key: Key | None, access: Access | None) -> PendingRequests:
        if (key, access) not in self._pending:
            self._pending[key, access] = PendingRequests(evicts=access == Access.VIEW)
        return self._pending[key, access]

    def _find(self, name: str) -> Method:
        if name in self._methods:
            return self._methods[name]
        near = difflib.get_close_matches(name, self._methods, n=1)
        hint = f"Did you mean {near[0]}?" if near else "daemon.describe lists them."
        raise TuteeError("unknown_method", f"There is no method {name!r}. {hint}")

    def _check_expiry(self, request: Request) -> None:
        if request.expires and request.expires.boot_id != self._boot_id:
            raise TuteeError(
                "expired", "The daemon has restarted since this request was made; it did not run."
            )
        if request.expires and time.monotonic() > request.expires.at:
            raise TuteeError("expired", "The request arrived too late, and did not run.")


def failure(error: Exception) -> Body:
    if isinstance(error, TuteeError):
        return "error", {"code": error.code, "message": str(error)}
    log.error("A request failed", exc_info=error)
    message = f"A fault in tutee: {error!r:.200}. The daemon's log has the details."
    return "error", {"code": "internal", "message": message}


def _success(result: object) -> Body:
    return "result", {} if result is None else result


async def _finish(method: Method, arguments: dict[str, Any]) -> Body:
    try:
        return _success(await method.handler(**arguments))
    except Exception as error:
        return failure(error)


async def _await_first(first: asyncio.Task[Body]) -> Body:
    return await asyncio.shield(first)


def _body_of(task: asyncio.Task[Body]) -> Body:
    return failure(busy()) if task.cancelled() else task.result()


def _cache_reply(replies: ReplyCache, once: str, expires_at: float, outcome: Outcome) -> None:
    if isinstance(outcome, tuple):
        replies.add(once, outcome[0], encode(outcome[1]), expires_at)
    else:
        replies.running[once] = outcome
        outcome.add_done_callback(
            lambda done: _cache_reply(replies, once, expires_at, _body_of(done))
        )
