"""`tutee task ...`, and the client in the manual."""

import json
import re
import subprocess
import sys
from pathlib import Path


def test_the_verbs_and_the_manual_s_client(daemon, tmp_path):
    def task(*words):
        done = daemon.cli("task", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    page = (Path(__file__).parents[2] / "docs" / "tasks.md").read_text()
    (client,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(client.splitlines()) <= 30
    printed = subprocess.check_output([sys.executable, "-c", client], env=daemon.environment)
    assert sum(map(int, re.findall(rb"\d+", printed))) < 100
    shown = task("show", "fruit")
    assert re.search(r"^all +\d+ +\d+ +\d+ +[\d.]+% +\d+%", shown, re.MULTILINE)

    rows = "".join(f"{x};{'Left' if x < 0 else 'right'}\n" for x in range(-20, 20))
    (table := tmp_path / "sides.csv").write_text(f"Sides\nx;side\n{rows}")
    assert "40 more" in task("import", "side", table)
    assert json.loads(task("decide", "side", "-15", "--json"))["guess"] == "Left"
    task("correct", "side", "RIGHT")
    assert "the answer right" in task("undo", "side")
    assert "Left, right" in task("list")

    task("create", "lane", "--features", "offset", "--actions", "steer", "--tolerance", "0.1")
    refused = daemon.cli("task", "import", "lane", table)
    assert (refused.returncode, "no columns called steer" in refused.stderr) == (1, True)
