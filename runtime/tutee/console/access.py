"""Who may use the console: whoever has its link, from its own page."""

import ipaddress
import logging
import secrets
import socket
import ssl
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from tutee.errors import InputError

LOOPBACK = ("127.0.0.1", "::1", "localhost")
EVERYWHERE = ("0.0.0.0", "::")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class AccessControl:
    """The token is part of every address. A cookie would also go to the host's other ports."""

    def __init__(self, host: str, certificate: Path | None, private_key: Path | None) -> None:
        if host not in LOOPBACK and not certificate:
            raise InputError(
                f"On {host!r}, others could read the token and move the robot. Give --certificate "
                "and --private-key, or leave out --host and use an SSH tunnel.",
                "needs_tls",
            )
        self.host = host
        self.token = secrets.token_urlsafe(24)
        self.tls = _tls(certificate, private_key) if certificate else None

    def link(self, port: int) -> str:
        name = socket.gethostname() if self.host in EVERYWHERE else self.host
        name = f"[{name}]" if ":" in name else name
        return f"{'https' if self.tls else 'http'}://{name}:{port}/?token={self.token}"

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_own(request):
            raise web.HTTPForbidden(text="The console does not answer to this host name.")
        own_origin = f"{request.scheme}://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="The console takes requests from its own page only.")
        token = request.match_info.get("token") or request.query.get("token", "")
        if not (token.isascii() and secrets.compare_digest(token, self.token)):
            raise web.HTTPUnauthorized(text="Open the whole link that `tutee console` printed.")
        return await handler(request)

    def logger(self) -> logging.Logger:
        """For the web server, whose errors can quote an address."""
        token = self.token

        class RedactingFormatter(logging.Formatter):
            def format(self, record: logging.LogRecord) -> str:
                return super().format(record).replace(token, "TOKEN")

        logger, handler = logging.Logger(__name__, logging.WARNING), logging.StreamHandler()
        handler.setFormatter(RedactingFormatter())
        logger.addHandler(handler)
        return logger

    def _is_own(self, request: web.Request) -> bool:
        """A site can point its own name at this computer, so other names are refused."""
        try:
            name = request.url.host or ""
            if self.host not in EVERYWHERE:
                return name in (LOOPBACK if self.host in LOOPBACK else [self.host.lower()])
            machine = socket.gethostname().lower()
            if name not in (machine, f"{machine}.local", "localhost"):
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


def _tls(certificate: Path, private_key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key)
    except OSError as error:
        raise InputError(
            f"{certificate} and its key cannot be used: {error.strerror}. Give --certificate and "
            "--private-key a matching pair of PEM files."
        ) from None
    return context
