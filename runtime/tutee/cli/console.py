"""The command that serves the web console."""

from pathlib import Path
from typing import Annotated

import typer

from tutee.cli.common import Connect, app

PORT = 8733


@app.command()
def console(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = PORT,
    host: Annotated[str, typer.Option(help="Any but loopback needs TLS.")] = "127.0.0.1",
    certificate: Annotated[Path | None, typer.Option(help="A PEM file, for TLS.")] = None,
    private_key: Annotated[Path | None, typer.Option(help="The certificate's key.")] = None,
    connect: Connect = None,
) -> None:
    """Serve a web page for watching and teaching the robot, and print its link."""
    from tutee.console import serve

    shared = context.find_root().params
    serve(
        connect or shared["connect"],
        key=shared["key"] and Path(shared["key"]),
        host=host,
        port=port,
        certificate=certificate,
        private_key=private_key,
        announce=lambda link: print(f"The console is at {link}", flush=True),
    )
