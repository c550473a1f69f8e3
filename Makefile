PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
APT_INSTALL := DEBIAN_FRONTEND=noninteractive apt-get install -y -qq

.PHONY: install demo test browser postgres format bench

install: .venv/.dev

demo: .venv/.core
	$(BIN)/medschool exam HuggingFaceTB/SmolLM2-135M-Instruct sample --shuffles 1

# Two processes share the cores, so torch's idle threads must sleep and not spin.
test: .venv/.dev browser postgres
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -n 2 --dist loadfile

format: .venv/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: .venv/.dev
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.sampling
	$(BIN)/python -m benchmarks.harness
	$(BIN)/python -m benchmarks.tuning
	$(BIN)/python -m benchmarks.rating
	$(BIN)/python -m benchmarks.analysis
	$(BIN)/python -m benchmarks.overlap
	$(BIN)/python -m benchmarks.inspection
	$(BIN)/python -m benchmarks.checking speed
	$(BIN)/python -m benchmarks.serving speed
	$(BIN)/python -m benchmarks.ehr_loading
	$(BIN)/python -m benchmarks.ehr

# Without root the page tests skip and say what to install.
browser:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
		[ "$$(id -u)" != 0 ] || \
		{ apt-get update -qq && $(APT_INSTALL) chromium >/dev/null; }

# The tests start a server of their own, so Debian is told to make none. Without root they skip.
postgres:
	@{ command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; } >/dev/null 2>&1 || \
		[ "$$(id -u)" != 0 ] || \
		{ apt-get update -qq && $(APT_INSTALL) postgresql-common >/dev/null && \
			sed -i 's/^#* *create_main_cluster.*/create_main_cluster = false/' \
				/etc/postgresql-common/createcluster.conf && \
			$(APT_INSTALL) postgresql >/dev/null; }

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.dev: .venv/.core
	$(INSTALL) '.[dev]'
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "medschool needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
