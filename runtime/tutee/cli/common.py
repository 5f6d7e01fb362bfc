"""What the commands share: the connection, printing, and following a run to its end."""

import json
import signal
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tutee import __version__
from tutee.client import Client
from tutee.config.files import replace_file
from tutee.config.folders import Folders, folders_at
from tutee.errors import InputError, TuteeError
from tutee.text import escaped, escaped_lines

# The modules that hold commands, under their headings in `tutee --help`.
TOPICS = {
    "The daemon": ("demo", "service", "console"),
    "The arm": ("robot", "speech", "camera"),
    "Skills": ("skills", "history", "import_export", "practise"),
    "Decisions and jobs": ("task", "feedback", "teacher", "plan", "study"),
    "Setting up, and upkeep": ("host", "so101", "keys", "backups", "metrics"),
}


class ByTopic(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = defaultdict(list)
        for name, command in self.commands.items():
            first = (
                next(iter(command.commands.values()))
                if isinstance(command, TyperGroup)
                else command
            )
            module = first.callback.__module__.rpartition(".")[2]
            rows[module].append((name, command.get_short_help_str(limit=100)))
        for topic, modules in TOPICS.items():
            with formatter.section(topic):
                formatter.write_dl([row for module in modules for row in rows[module]])


app = typer.Typer(
    name="tutee",
    cls=ByTopic,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Connect = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A daemon's home folder, or its tcp:// address."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that is there.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
Speed = Annotated[float | None, typer.Option(help="1 is the usual speed.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Return as soon as it has been accepted.")]

NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # for a command to which -0.5 is no option
RESTARTING = 60.0  # seconds

_default_address: str | None = None
_key: Path | None = None


@app.callback(invoke_without_command=True)
def options(
    connect: Connect = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The key for tcp://.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Teach a robot by showing, telling and correcting. Try `tutee demo`."""
    global _default_address, _key
    _default_address, _key = connect, key
    if version:
        print(f"tutee {__version__}")
        raise typer.Exit


def client(address: str | None) -> Client:
    return Client(address or _default_address, key=_key)


def local_folders(what: str, address: str | None = None) -> Folders:
    """The folders of the daemon that `client` would reach. `what` begins the refusal over TCP."""
    address = address or _default_address
    if address and address.startswith("tcp://"):
        raise InputError(f"{what} on the robot's own computer, never over TCP.")
    return folders_at(address)


def call(address: str | None, method: str, /, **params: Any) -> Any:
    """One request. Parameters that are None are left out."""
    with client(address) as daemon:
        return daemon.call(method, given(**params))


def answers(daemon: Client) -> bool:
    try:
        return bool(daemon.call("daemon.ping"))
    except TuteeError as error:
        if error.code == "unreachable":
            return False
        raise


def await_restart(daemon: Client, boot_id: str | None) -> None:
    """Returns once the daemon answers with another boot id."""
    deadline = time.monotonic() + RESTARTING
    while time.monotonic() < deadline:
        daemon.close()
        time.sleep(0.2)
        if answers(daemon) and daemon.boot_id != boot_id:
            return
    raise TuteeError("unreachable", "The daemon began to restart, but is not back. See its log.")


def check_free(file: Path, force: bool) -> None:
    if file.exists() and not (force and file.is_file()):
        raise InputError(
            f"{file} is there already. Name another file, or add --force.", "file_exists"
        )


def write_file(file: Path, chunks: Iterable[bytes], force: bool) -> None:
    check_free(file, force)
    try:
        replace_file(file, chunks)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None


def given(**params: Any) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


def show(result: Any, as_json: bool, words: str | Callable[[Any], str]) -> None:
    if as_json:
        text = json.dumps(result)
    else:
        text = escaped_lines(words if isinstance(words, str) else words(_escaped_within(result)))
    print(text, flush=True)


def tell(message: object) -> None:
    """On stderr. Further lines are indented, so that no name can pass for a message."""
    print(escaped_lines(str(message)).replace("\n", "\n  "), file=sys.stderr)


def _escaped_within(value: Any) -> Any:
    if isinstance(value, dict):
        return {_escaped_within(key): _escaped_within(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_escaped_within(each) for each in value]
    return escaped(value) if isinstance(value, str) else value


@contextmanager
def telling_of_warnings() -> Iterator[None]:
    """What a reader has to say of a file reaches the user as plain lines."""
    from tutee.formats import RecordingWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RecordingWarning)
        yield
    for warning in caught:
        tell(f"tutee: {warning.message}")


def report(error: TuteeError) -> None:
    tell(f"tutee: {error}")
    if "--json" in sys.argv:
        print(json.dumps({"error": {"code": error.code, "message": str(error)}}))


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[escaped(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{text!r} is not a list of numbers, such as 0.1,-1.2,1.") from None


def listed(values: Iterable[float]) -> str:
    return " ".join(f"{value:z.3f}" for value in values)


def follow(daemon: Client, started: dict[str, Any], as_json: bool, wait: bool = True) -> None:
    """Sees a run to its end, puts its questions to the user, and stops it on Ctrl-C."""
    if not wait:
        show(started, as_json, f"Run {started['run']} is {started['outcome']}.")
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # even if a shell ignores them
        signal.signal(number, signal.default_int_handler)
    try:
        run = _attend(daemon, started["run"])
    except (KeyboardInterrupt, typer.Abort):
        daemon.call("robot.stop")
        run = daemon.call("run.wait", run=started["run"])
    words = [*run["notes"], f"{run['outcome'].capitalize()}.", run["reason"]]
    show(run, as_json, escaped(" ".join(words).strip()))
    if run["outcome"] != "done":
        raise typer.Exit(1)


def _attend(daemon: Client, run_id: str) -> dict[str, Any]:
    put = set()
    with daemon.events("run") as events:
        while True:
            run: dict[str, Any] = daemon.call("run.get", run=run_id, ticks=False)
            if run["outcome"] not in ("waiting", "running"):
                return run
            for question in daemon.call("question.list") if run["question"] else ():
                if question["run"] == run_id and question["question"] not in put:
                    put.add(question["question"])
                    _put(daemon, question)
            events.get(timeout=1)


def _put(daemon: Client, question: dict[str, Any]) -> None:
    options = question["options"]
    text = escaped(f"{question['text']} ({'/'.join(options)})")
    if not sys.stdin.isatty():
        tell(f"{text} Reply with `tutee answer ANSWER --question {question['question']}`.")
        return
    if options == ["yes", "no"]:
        answer = typer.confirm(escaped(question["text"]), err=True)
    else:
        answer = typer.prompt(text, err=True)
    try:
        daemon.call("question.answer", question=question["question"], answer=answer)
    except TuteeError as error:  # it lapsed, or another answered first; the run goes on as it must
        tell(error)
