"""The manual is true: its examples run, its links lead somewhere, and its tables are current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from msgspec import structs

from tests.docs import protocol
from tutee.cli import load
from tutee.config.settings import Section, Settings, load_settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These pages' examples carry on from a lesson, and run with their own packages' tests.
RUN_ELSEWHERE = ("feedback.md", "practice.md", "tasks.md", "teachers.md")
WITH_EXAMPLES = [p for p in PAGES if "```python" in p.read_text() and p.name not in RUN_ELSEWHERE]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(request, page, tmp_path):
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        needs_daemon = "Client" in example or "zmq" in example
        environment = request.getfixturevalue("daemon").environment if needs_daemon else None
        subprocess.run([sys.executable, "-c", example], env=environment, cwd=tmp_path, check=True)


def test_every_command_in_the_manual_and_the_messages_exists():
    root = typer.main.get_command(load())
    sources = [*PAGES, *(ROOT / "runtime").rglob("*.py"), *(ROOT / "config").iterdir()]
    for source in sources:
        text = source.read_text()
        scripts = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
        for line in re.findall(r"`tutee ([^`{]+)`", text) + re.findall(
            r"(?m)^tutee ([^#\n]+)", scripts
        ):
            words = re.sub(r"--(key|connect) \S+", "", line).split()
            command = root
            while hasattr(command, "commands") and words and words[0].isalpha():
                command = command.commands.get(words.pop(0))
                assert command, f"{source.name}: tutee {line}"
            options = {name for each in command.params for name in each.opts + each.secondary_opts}
            used = {word for word in words if word.startswith("--")} - {"--help"}
            assert used <= options, f"{source.name}: tutee {line}"


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose.lower())
    return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_table_of_methods_is_current(daemon):
    methods = daemon("daemon.describe")
    assert all(method["summary"] for method in methods.values())
    assert protocol.PAGE.read_text() == protocol.page(methods), "run `make docs`"


def test_the_example_config_loads_and_it_and_the_manual_have_every_key(tmp_path):
    example = (ROOT / "config" / "tutee.toml").read_text()
    (uncommented := tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", example))
    settings, manual = load_settings(uncommented), (ROOT / "docs" / "configuration.md").read_text()
    for table in Settings.__struct_fields__:
        if isinstance(section := getattr(settings, table), Section):
            for key, value in structs.asdict(section).items():
                assert value is not None, key
                assert f".{key}`" in manual


def test_the_architecture_names_files_and_methods_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    files = [*(ROOT / "runtime").rglob("*.py"), *(ROOT / "native").rglob("*.p*")]
    for name in re.findall(r"`([\w/]+\.(?:py|pyx|pxd))`", page):
        assert any(str(file).endswith(f"/{name}") for file in files), name
    sources = [file.read_text() for file in files]
    for name in re.findall(r"`([A-Z][a-z]\w+)`", page):
        assert any(
            re.search(rf"(?m)^((cdef )?class {name}\b|{name} =)", each) for each in sources
        ), name
    for owner, method in re.findall(r"`([A-Z]\w+)\.([a-z_]+)`", page):
        defined = re.compile(rf"class {owner}\b.*\n    [\w ]*def [\w ]*?\b{method}\(", re.DOTALL)
        assert any(map(defined.search, sources)), f"{owner}.{method}"
