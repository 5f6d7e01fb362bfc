"""The console's routes, and its life from printing the link to Ctrl-C."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from tutee.console.access import AccessControl, add_headers
from tutee.console.broadcast import Broadcaster, Outbox
from tutee.console.relay import MAX_PENDING, STOPS, Relay, RelayClient
from tutee.console.transfer import FileTransfer
from tutee.errors import InputError, TuteeError
from tutee.protocol import MAX_REQUEST_BYTES

STATIC = Path(__file__).with_name("static")
TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# A file is read once, and its address holds the token, which is new at each start.
UNCHANGING = {"Cache-Control": "private, max-age=86400, immutable"}
MAX_MESSAGE_BYTES = 2**16


class PageRequest(msgspec.Struct):
    id: int
    method: str
    params: dict[str, Any] = {}
    asked_at: float | None = None


class Console:
    """Owns the web server, and the relay and broadcaster that its pages share."""

    def __init__(
        self, access: AccessControl, connect: Callable[[], RelayClient], key: Path | None
    ) -> None:
        self._access = access
        self._relay, self._broadcaster = Relay(connect), Broadcaster(connect)
        self._transfer = FileTransfer(connect().address, key)
        self._files = {
            path.relative_to(STATIC).as_posix(): (path.read_bytes(), TYPES[path.suffix])
            for path in STATIC.rglob("*")
            if path.suffix in TYPES
        }

    async def serve(self, port: int, announce: Callable[[str], None]) -> None:
        access = self._access
        app = web.Application(
            middlewares=[access.admit, _refuse], client_max_size=MAX_REQUEST_BYTES
        )
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/", self._page)
        app.router.add_get("/{token}/static/{name:.+}", self._file)
        app.router.add_get("/{token}/live", self._live)
        app.router.add_post("/{token}/stop", self._stop)
        app.router.add_post("/{token}/import", self._import)
        app.router.add_get("/{token}/export", self._export)
        app.router.add_get("/{token}/tag", self._tag)
        runner = web.AppRunner(app, access_log=None, logger=access.logger(), shutdown_timeout=0.2)
        await runner.setup()
        broadcasting = asyncio.create_task(self._broadcaster.serve())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, broadcasting.cancel)
        try:
            try:
                await web.TCPSite(runner, access.host, port, ssl_context=access.tls).start()
            except OSError as error:
                raise InputError(
                    f"The console cannot listen on {access.host}, port {port}: {error.strerror}. "
                    "Check --host, or choose another --port; 0 picks a free one."
                ) from None
            announce(access.link(runner.addresses[0][1]))
            with suppress(asyncio.CancelledError):
                await broadcasting
        finally:
            broadcasting.cancel()
            await runner.cleanup()
            self._relay.close()

    async def _page(self, _: web.Request) -> web.Response:
        # Told of every module at once, the browser need not find them import by import.
        link = '<link rel="modulepreload" href="/{token}/static/%s" />'
        modules = "".join(link % name for name in self._files if name.endswith(".js"))
        page = (STATIC / "index.html").read_text("utf-8").replace("</head>", f"{modules}</head>")
        return web.Response(
            text=page.replace("{token}", self._access.token), content_type="text/html"
        )

    async def _file(self, request: web.Request) -> web.Response:
        if request.match_info["name"] not in self._files:
            raise web.HTTPNotFound
        body, kind = self._files[request.match_info["name"]]
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=UNCHANGING)

    async def _stop(self, _: web.Request) -> web.Response:
        await self._relay.call("robot.stop")
        return web.json_response({})

    async def _import(self, request: web.Request) -> web.Response:
        too_large = InputError(
            f"An upload may hold {MAX_REQUEST_BYTES >> 20} MiB. Use `tutee import`.", "too_large"
        )
        try:
            form = await request.post()
        except web.HTTPRequestEntityTooLarge:
            raise too_large from None
        except ValueError:
            raise InputError("The upload is damaged. Send it again.") from None
        files = [field for field in form.values() if isinstance(field, web.FileField)]
        return web.json_response(await self._transfer.import_files(request.query, files))

    async def _export(self, request: web.Request) -> web.Response:
        skill, suffix = (request.query.get(name, "") for name in ("skill", "suffix"))
        return web.Response(body=await self._transfer.export(skill, suffix))

    async def _tag(self, _: web.Request) -> web.Response:
        return web.Response(body=await self._transfer.calibration_tag())

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(heartbeat=20, compress=False, max_msg_size=MAX_MESSAGE_BYTES)
        await socket.prepare(request)
        with self._broadcaster.subscribe() as outbox:
            sending = asyncio.create_task(_keep_sending(socket, outbox))
            pending: set[asyncio.Task[None]] = set()
            try:
                async for message in socket:
                    if message.type != WSMsgType.TEXT:
                        break
                    asked = msgspec.json.decode(message.data, type=PageRequest)
                    if len(pending) >= MAX_PENDING and asked.method not in STOPS:
                        busy = TuteeError("busy", "The console is still busy. Try again.")
                        await _reply(socket, asked, _refusal(busy))
                        continue
                    pending.add(task := asyncio.create_task(self._answer(socket, asked)))
                    task.add_done_callback(pending.discard)
            except (msgspec.DecodeError, RecursionError):
                await socket.close(message=b"That is no request.")
            finally:
                sending.cancel()
        return socket

    async def _answer(self, socket: web.WebSocketResponse, asked: PageRequest) -> None:
        try:
            reply = {"result": await self._relay.call(asked.method, asked.params, asked.asked_at)}
        except TuteeError as error:
            reply = _refusal(error)
        await _reply(socket, asked, reply)


def serve(
    connect: str | os.PathLike[str] | None = None,
    *,
    key: Path | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
    certificate: Path | None = None,
    private_key: Path | None = None,
    announce: Callable[[str], None] = print,
) -> None:
    """Serves until Ctrl-C or SIGTERM. `announce` is given the link."""
    console = Console(
        AccessControl(host, certificate, private_key), partial(RelayClient, connect, key=key), key
    )
    asyncio.run(console.serve(port, announce))


async def _reply(socket: web.WebSocketResponse, asked: PageRequest, reply: dict[str, Any]) -> None:
    with suppress(ConnectionError):
        await socket.send_frame(msgspec.json.encode({"id": asked.id, **reply}), WSMsgType.TEXT)


async def _keep_sending(socket: web.WebSocketResponse, outbox: Outbox) -> None:
    with suppress(ConnectionError):
        while True:
            for message in await outbox.take():
                await socket.send_frame(message, WSMsgType.TEXT)


@web.middleware
async def _refuse(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except TuteeError as error:
        return web.json_response(_refusal(error), status=413 if error.code == "too_large" else 400)


def _refusal(error: TuteeError) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": str(error)}}
