"""The manual is true: its examples run, its links lead somewhere, and its tables are current."""

import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import typer
from msgspec import structs

from tests.docs import protocol
from tutee.cli import load
from tutee.config.settings import Section, Settings, load_settings
from tutee.demo.teacher import perform, pick_and_place, pointing_down

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = r"```python\n(.*?)```"
# These pages' examples carry on from a lesson, and run with their own packages' tests, or below.
RUN_ELSEWHERE = ("feedback.md", "practice.md", "tasks.md", "teachers.md", "start-library.md")
WITH_EXAMPLES = [p for p in PAGES if "```python" in p.read_text() and p.name not in RUN_ELSEWHERE]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(request, page, tmp_path):
    for example in re.findall(EXAMPLE, page.read_text(), re.DOTALL):
        needs_daemon = "Client" in example or "zmq" in example
        environment = request.getfixturevalue("daemon").environment if needs_daemon else None
        subprocess.run([sys.executable, "-c", example], env=environment, cwd=tmp_path, check=True)


def test_the_library_page_goes_from_a_robomimic_file_to_new_object_poses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, xyzw = np.random.default_rng(0), [4, 5, 6, 3]
    with h5py.File("stack.hdf5", "w") as file:
        file.create_group("data").attrs["env_args"] = '{"env_kwargs": {"control_freq": 50}}'
        for number, x in enumerate((-0.05, 0.0, 0.08)):
            red, green = np.array([[x, -0.1, 0.82, 1, 0, 0, 0], [-x, 0.1, 0.82, 1, 0, 0, 0]])
            shown = perform(pointing_down([0, 0, 1]), pick_and_place(red, green, 0, 0.04), random)
            both = np.r_[red[:3], red[xyzw], green[:3], green[xyzw]]
            seen = file.create_group(f"data/demo_{number}/obs")
            seen["robot0_eef_pos"], seen["robot0_eef_quat"] = (
                shown.poses[:, :3],
                shown.poses[:, xyzw],
            )
            seen["robot0_gripper_qpos"] = np.outer(shown.gripper, [0.04, -0.04])
            # The red cube goes with the tool while the gripper is closed.
            held = np.maximum.accumulate((shown.gripper < 0.5) * np.arange(len(shown.time)))
            seen["object"] = np.tile(both, (len(held), 1))
            seen["object"][:, :3] = np.where(held[:, None] > 0, shown.poses[held, :3], red[:3])
    names = {}
    for example in re.findall(EXAMPLE, (ROOT / "docs/start-library.md").read_text(), re.DOTALL):
        exec(example, names)
    path = names["path"]
    grasp = path.positions[np.argmax(path.gripper < 0.5), :3]
    assert grasp == pytest.approx(names["scene"]["red"][:3], abs=0.005)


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
