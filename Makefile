# `make demo`, `make test` and `make bench` each install whatever they need.

PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
export OPENBLAS_NUM_THREADS := 1
export OMP_NUM_THREADS := 1
# Python is byte-compiled as it is first imported, and hundreds of daemons then share the result.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench docs clean
.NOTPARALLEL:

demo: .venv/demo.stamp .venv/compiled
	-$(BIN)/tutee voice install --if-needed
	-$(BIN)/tutee camera install
	$(BIN)/tutee demo

# The tests that run alone mostly wait, which leaves a core for the linters.
test: .venv/test.stamp .venv/compiled .venv/ros/installed
	nice -n 19 $(MAKE) lint & $(BIN)/pytest -m alone; tested=$$?; wait $$! && exit $$tested
	$(BIN)/pytest -m 'not alone' --numprocesses 4 --dist worksteal

lint: .venv/test.stamp .venv/compiled
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint native
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/stubtest tutee._native --mypy-config-file pyproject.toml --allowlist tests/stubtest.txt

# Other people's benchmarks pin their own versions, so each has an environment of its own.
JOBS := $(if $(filter jobs%,$(or $(AREA),jobs)),$(patsubst %,.venv/%/installed,metaworld robosuite))

bench: .venv/bench.stamp .venv/compiled .venv/ros/installed $(JOBS)
	TUTEE_BENCH_SHARE=$(SHARE) $(BIN)/python -m benchmarks $(AREA)

docs: .venv/test.stamp .venv/compiled
	$(BIN)/python -m tests.docs.protocol
	$(BIN)/python -m tutee.speech.language.manual > docs/sentences.md

clean:
	rm -rf .venv build runtime/*.egg-info runtime/tutee/_native/*.so

# One stamp for each extra in pyproject.toml.
.venv/%.stamp: pyproject.toml scripts/system-packages
	scripts/system-packages $*
	[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	@echo "Installing and compiling tutee. The first time takes a few minutes."
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]' Cython 'setuptools>=77'
	touch $@ .venv/compiled

.venv/ros/installed: tests/robots/ros2-requirements.txt | .venv/test.stamp
	rm -rf $(@D) && mkdir $(@D)
	$(BIN)/pip install --quiet --no-compile --ignore-installed --no-warn-script-location --prefix $(@D) -r $<
	touch $@

.venv/%/installed: benchmarks/jobs/%-requirements.txt | .venv/bench.stamp
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	touch $@

.venv/compiled: setup.py $(wildcard native/tutee/_native/*)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@
