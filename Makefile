PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000
export SKILL_CONSOLE_HOME ?= $(CURDIR)/.home
# pip compiles nothing here, so with this set every process would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
export BENCH_GATEWAY_VENV ?= $(VENV)/gateway
BENCHMARKS ?= catalog broadcast memory calls guards fairness gateway pages traces demo_start

.PHONY: demo test lint bench messages pins

demo: $(VENV)/.runtime
	exec $(BIN)/python manage.py serve --demo --port $(PORT)

# A file's tests share servers, so each file stays on one core. A library's own threads would only spin.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# `calls` needs TEST_DATABASE_URL and TEST_REDIS_URL. One that cannot run does not stop the rest.
bench: $(VENV)/.dev $(if $(filter gateway,$(BENCHMARKS)),$(BENCH_GATEWAY_VENV)/bin/mcpgateway)
	@failed=0; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || failed=1; done; exit $$failed

# Needs GNU gettext. The compiled catalog is committed, so that installing needs none.
messages: $(VENV)/.dev
	$(BIN)/python manage.py makemessages -l zh_Hans --no-location --no-wrap --no-obsolete -i tests -i benchmarks
	msgfmt --check-format -o console/locale/zh_Hans/LC_MESSAGES/django.mo console/locale/zh_Hans/LC_MESSAGES/django.po

# Needs uv.
pins:
	uv export --quiet --no-header --no-annotate --no-emit-project --no-dev -o requirements.txt
	uv export --quiet --no-header --no-annotate --no-emit-project --only-dev -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Skill Console needs Python 3.11 or later." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --no-deps --require-hashes -r requirements.txt
	@touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.runtime
	$(BIN)/python -m pip install --quiet --no-compile --no-deps --require-hashes -r requirements-dev.txt
	@touch $@

# Apart, since it needs the 1.x MCP SDK.
$(BENCH_GATEWAY_VENV)/bin/mcpgateway:
	$(PYTHON) -m venv $(BENCH_GATEWAY_VENV)
	$(BENCH_GATEWAY_VENV)/bin/python -m pip install --quiet 'mcp-contextforge-gateway~=1.0.7'
