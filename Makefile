ENV := $(CURDIR)/.conda
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

# The environment is used without activation, so nothing may point at another R or Python.
export PATH := $(ENV)/bin:$(PATH)
unexport R_HOME PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE := 1
BIN := "$(ENV)/bin"

.PHONY: demo test lint benchmarks reports setup

demo: .conda/.kernels
	$(BIN)/outlierbench refs --install robustbase rrcov RMSD modi covRobust wbacon
	$(BIN)/outlierbench validate --bench --method msd,bacon,mcd,nnve --out outlierbench-out/demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python .ci/layers.py

benchmarks: setup
	$(BIN)/pytest tests/benchmarks --benchmark-only

# With MSD_SOURCE=path/to/msd.r the original msd runs live; otherwise on its recordings.
MSD := $(if $(MSD_SOURCE),--msd-source $(MSD_SOURCE))
FIRMS := examples/synthetic_firms.csv --id firm --by industry --weights weight

reports: setup
	$(BIN)/outlierbench validate --bench --full $(MSD) --out reports/validation
	$(BIN)/outlierbench bench --threads 1 --method msd,bacon,mcd,nnve --out reports/one-thread
	$(BIN)/outlierbench stress --method msd,bacon,mcd,nnve,detmcd,mad,qn,fqn,boxplot,grubbs --seed 5 --time-limit 60 $(MSD) --out reports/stress
	$(BIN)/outlierbench tune --out reports/tuning
	$(BIN)/outlierbench simulate --check-r 24 --out reports/simulation
	$(BIN)/outlierbench survey --rows 390 --out reports/survey-390
	$(BIN)/outlierbench survey --rows 44537 --out reports/survey-44537
	$(BIN)/outlierbench survey --sepe --out reports/survey-sepe
	$(BIN)/outlierbench targets --out reports/editing-targets
	$(BIN)/outlierbench validate --project examples/everyday/ports.toml --out reports/everyday-pairs --threads 1; test $$? = 1
	$(BIN)/outlierbench validate $(FIRMS) --port sklearn.covariance:MinCovDet --against mcd --out reports/min-cov-det; test $$? = 1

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

.conda/.kernels: .conda/.project $(wildcard native/*.py native/*/*.py native/*/*/*.py)
	$(BIN)/python -m harness.precompile
	touch $@
