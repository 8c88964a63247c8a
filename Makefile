ENV := $(CURDIR)/.conda
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

# The environment is used without activation, so nothing may point at another R or Python.
export PATH := $(ENV)/bin:$(PATH)
unexport R_HOME PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE := 1
BIN := "$(ENV)/bin"

.PHONY: demo test lint benchmarks setup

demo: setup
	$(BIN)/outlierbench validate --bench --method msd,bacon,mcd,nnve --out outlierbench-out/demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: setup
	$(BIN)/pytest tests/benchmarks --benchmark-only

setup: .conda/.project .conda/.kernels
	$(BIN)/outlierbench refs --install

.conda/.packages: environment.yml
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda and put it on the PATH: one of them must build the environment in .conda/." >&2; exit 2; }
	rm -rf .conda
	"$(CONDA)" env create --yes --quiet --prefix "$(ENV)" --file environment.yml
	touch $@

.conda/.project: .conda/.packages pyproject.toml
	$(BIN)/python -m pip install --quiet --no-index --no-deps --no-build-isolation --root-user-action=ignore --editable .
	touch $@

# numba's cache misses a change to a kernel that another file calls, so any change clears all of it.
.conda/.kernels: .conda/.project $(wildcard native/*.py native/*/*.py)
	find native -name '*.nb[ci]' -delete
	$(BIN)/python -m harness.precompile
	touch $@
