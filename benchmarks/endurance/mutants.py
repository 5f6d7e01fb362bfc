"""Whether the tests notice a safety check that is broken. In the functions that decide to stop,
refuse or ask, each condition is made false in turn, and each clause of one is taken out. A mutant
is killed if a test fails. One that cannot change what the arm does is listed, with the reason, in
`_equivalent_mutants.py`. `TUTEE_MUTATE` picks the areas whose names contain it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.endurance._equivalent_mutants import EQUIVALENT
from benchmarks.endurance._mutation import (
    IN_CYTHON,
    IN_PYTHON,
    SWITCH_BYTES,
    SWITCHES,
    with_mutants,
)
from benchmarks.harness import Figure, sample

ROOT = Path(__file__).parents[2]
# For each area: its tests, and the functions of each of its files.
AREAS = {
    "collision checks in the tick": (
        "control/test_collision_monitor control/test_force_limit",
        {"collision_monitor.pyx": "is_obstructed"},
    ),
    "contact and the force limit": (
        "control/test_force_limit control/test_contact control/test_hand control/test_loop "
        "control/test_gripper control/test_watchdog control/test_guarded_move "
        "control/test_compliance",
        {
            "contact.pyx": "detect_hold is_stalled is_held_too_long is_pulled",
            "force_limit.pyx": "predicted_force is_exceeded is_collision _is_blow",
            "motion_control.pyx": "move _shows_contact _collide",
        },
    ),
    "compliance": (
        "control/test_compliance control/test_force_limit",
        {"compliance.pyx": "_check_resistance _seek _follow land_again"},
    ),
    "guarded moves": (
        "control/test_guarded_move control/test_contact",
        {"guarded_move.pyx": "has_touched has_given_up _choose_speed"},
    ),
    "routes": (
        "system/test_body system/test_interruptions",
        {
            "service/arm/executor.py": "_ask_about_detour _stop_if_covered",
            "service/arm/execution.py": "_check_scene",
        },
    ),
    "stale sight": (
        "world/test_objects world/test_occlusion system/test_interruptions system/test_motion",
        {
            "world/objects.py": "locate _fresh",
            "service/skills/target_tracker.py": "_look_at _check_at_rest",
            "world/occlusion.py": "note explains _is_camera_lost _may_hide",
        },
    ),
}


def mutate(copy, areas):
    """Each area's mutants, by their numbers."""
    found, count = {}, 1
    for area, (_, files) in areas.items():
        found[area] = {}
        for name, functions in files.items():
            is_native = name.endswith(".pyx")
            path = copy / ("native/tutee/_native" if is_native else "runtime/tutee") / name
            source, mutants = with_mutants(path.read_text(), functions.split(), count)
            path.write_text(source + (IN_CYTHON if is_native else IN_PYTHON))
            found[area] |= dict(enumerate(mutants, count))
            count += len(mutants)
    return found


def figures():
    names = [name for name in AREAS if os.environ.get("TUTEE_MUTATE", "") in name]
    areas = {name: AREAS[name] for name in names[: sample(len(names))]}
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "tutee"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build"))
        (copy / "switches").write_bytes(bytes(SWITCH_BYTES))
        paths = {SWITCHES: str(copy / "switches"), "PYTHONPATH": f"{copy / 'runtime'}:{copy}"}

        def python(*words):
            command, environment = [sys.executable, *words], os.environ | paths
            subprocess.run(command, cwd=copy, env=environment, stdout=sys.stderr, check=True)

        found = mutate(copy, areas)
        python("setup.py", "--quiet", "build_ext", "--inplace")
        for area, mutants in found.items():
            tried = [number for number in mutants if str(mutants[number]) not in EQUIVALENT]
            tests = (f"tests/{each}.py" for each in areas[area][0].split())
            (killers := copy / "killers").write_text("")
            plugin = "-p", "benchmarks.endurance._mutant_runner", f"--killers={killers}"
            python(
                "-m", "pytest", "-q", "-p", "no:faulthandler", *plugin, f"--mutants={tried}", *tests
            )
            results = map(json.loads, killers.read_text().splitlines())
            alive = [str(mutants[number]) for number, killer in results if not killer]
            detail = f"of {len(mutants)}, with {len(mutants) - len(tried)} equivalent"
            detail = "; ".join([detail, *alive])
            yield Figure(f"{area}: survivors", len(alive), at_most=0, detail=detail)
