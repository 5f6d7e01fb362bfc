"""Builds the Cython extensions. Everything else is declared in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("TUTEE_CHECKED") == "1"  # bounds checks, for hunting a bad index
JOBS = os.cpu_count() or 1
# Holds Cython's code for memoryviews once. A copy in every module would double the time to build.
SHARED = "tutee._native._shared"

extensions = [
    Extension(
        f"tutee._native.{source.stem}",
        [str(source)],
        # No fast-math: the safety filter has to see a NaN. GCC's notes on the ABI of wide vectors
        # do not apply: those pass only between functions that are inlined.
        extra_compile_args=["-O3", "-g0", "-fno-math-errno", "-Wno-psabi"],
    )
    for source in sorted(Path("native/tutee/_native").glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        [*extensions, Extension(SHARED, [], extra_compile_args=["-g0"])],
        shared_utility_qualified_name=SHARED,
        build_dir="build/checked" if CHECKED else "build/cython",
        include_path=["native"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
        },
    ),
    options={"build_ext": {"parallel": JOBS}},
)
