PYTHON ?= python3
NEWEST ?= $(PYTHON)
BIN := .venv/bin

.PHONY: demo test check bench install-check test-lowest

demo: .venv/.has-nearkin
	$(BIN)/nearkin demo

test: .venv/.has-dev
	$(BIN)/pytest -n auto --dist worksteal

check: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks $(ONLY)

# Runs the demo outside the checkout, from a built wheel and from the last commit.
install-check:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; cd "$$away"; \
	$(NEWEST) -m venv env; \
	env/bin/pip wheel --quiet --no-deps "$(CURDIR)"; \
	env/bin/pip install --quiet nearkin-*.whl; \
	env/bin/nearkin demo > wheel.txt; \
	env/bin/pip install --quiet --force-reinstall --no-deps "git+file://$(CURDIR)"; \
	env/bin/nearkin demo | cmp - wheel.txt

# The tests, with the lowest stated version of each dependency.
test-lowest: | $(BIN)/python
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; export VIRTUAL_ENV="$$away/env"; \
	$(BIN)/python -m pip install --quiet uv; \
	$(PYTHON) -m venv "$$VIRTUAL_ENV"; \
	$(BIN)/uv pip compile --quiet --resolution lowest-direct pyproject.toml \
		--extra sklearn --extra sql --extra cluster --extra serve --extra embed > "$$away/lowest.txt"; \
	$(BIN)/uv pip install --quiet --compile-bytecode --constraints "$$away/lowest.txt" --editable ".[dev]"; \
	"$$VIRTUAL_ENV/bin/pytest" -n auto -W ignore::DeprecationWarning

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-nearkin: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
