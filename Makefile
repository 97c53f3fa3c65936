PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
OLDEST := .venv/oldest
QUICK_TESTS := tests/study/test_libraries.py tests/stimuli/test_audio_files.py \
	tests/periphery/test_audiogram_files.py tests/analysis/test_regression.py

.PHONY: demo test oldest lint browser bench docs site lock

demo: .venv/.user
	$(BIN)/hearsim run specs/gap-detection.yaml

test:
	$(MAKE) --jobs 2 oldest lint site browser
	$(BIN)/pytest --numprocesses 2

# Quick tests with each dependency at its lower bound. The extra `nn` is left out, because on Linux
# an old torch comes with several gigabytes of CUDA.
oldest: $(OLDEST)/.installed
	NUMBA_CACHE_DIR=$(OLDEST)/kernels $(OLDEST)/bin/pytest --numprocesses 2 $(QUICK_TESTS)

lint: .venv/.developer
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# One test looks at a report in Chromium. Without it that test skips, except in CI.
browser:
ifdef CI
	command -v chromium || (apt-get update -qq && apt-get install -y -qq chromium)
endif

bench: .venv/.developer
	$(BIN)/python -m benchmarks

docs: .venv/.user
	$(BIN)/hearsim describe --markdown > docs/reference.md

# The manual as a website. A broken link, anchor or reference fails the build.
site: .venv/.developer
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --nitpicky --conf-dir docs . build/site
	@echo "Open build/site/index.html"

lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.user: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.developer: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]" "cython<3" "setuptools>=70.1"
	$(INSTALL) --no-build-isolation cochlea
	$(INSTALL) --no-deps pyclarity  # an oracle for hearing aids, which need none of its requirements
	touch $@

$(OLDEST)/.installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear $(OLDEST)
	$(PYTHON) tools/lower_bounds.py > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install --quiet --no-compile --only-binary :all: \
		--constraint $(OLDEST)/bounds.txt --editable . hypothesis openpyxl pytest pytest-xdist
	touch $@
