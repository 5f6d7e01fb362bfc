"""`python -m benchmarks [AREA[.MODULE] ...]` prints each figure, and fails on a miss.

An area is a folder here. Each of its modules that has a `figures()` generator is run, and printed
as Markdown under its docstring, which gives the method. The area `endurance` comes last.
"""

import gc
import importlib
import sys
import traceback
from pathlib import Path

import pytest

import tests  # noqa: F401  It chooses MuJoCo's renderer, before any benchmark imports that.
from benchmarks.harness import SHARE

HERE = Path(__file__).parent
AREAS = sorted(path.parent.name for path in HERE.glob("*/__init__.py"))


def modules(selection):
    area, _, only = selection.partition(".")
    sources = sorted((HERE / area).glob(f"{only or '[!_]*'}.py"))
    if not sources:
        sys.exit(f"There is no benchmark {selection}. The areas are {', '.join(AREAS)}.")
    for source in sources:
        module = importlib.import_module(f"{__package__}.{area}.{source.stem}")
        if hasattr(module, "figures"):
            yield f"{area}.{source.stem}", module


def measure(name, module):
    """Prints a module's figures, and yields the names of those that miss their targets."""
    gc.collect()
    gc.freeze()  # as the daemon does, so that no figure pays for collecting over the peers' modules
    print(f"\n### {name}\n\n{module.__doc__.strip()}\n")
    print("| figure | measured | target | detail |\n|---|---|---|---|")
    try:
        for figure in module.figures():
            value = f"{float(f'{figure.value:.3g}'):g}{figure.unit}"
            verdict = "" if figure.met else " **missed**"
            print(f"| {figure.name} | {value}{verdict} | {figure.target} | {figure.detail} |")
            sys.stdout.flush()
            if not figure.met:
                yield figure.name
    except pytest.skip.Exception as reason:
        print(f"| | skipped | | {reason} |")
    except Exception as error:  # hours of other figures are still to come
        traceback.print_exc()
        print(f"| | **failed** | | {type(error).__name__} |")
        yield f"{name}, which failed"


def main():
    selections = sys.argv[1:] or sorted(AREAS, key=lambda area: area == "endurance")
    if SHARE != 1:
        print(f"Long trials are cut to {SHARE:.0%} of their cases, so their figures are rough.")
    missed = [miss for each in selections for found in modules(each) for miss in measure(*found)]
    if missed:
        sys.exit("\nMissed: " + "; ".join(missed))


main()
