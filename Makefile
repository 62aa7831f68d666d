PYTHON ?= python3
BIN := .venv/bin
# The tested torch. The package itself takes newer ones too.
TORCH ?= torch==2.13.0
QUESTION ?= Why do volcanoes erupt?
GENERATED ?= clients/python

.PHONY: install dev demo test lint protos

install: .venv/installed
dev: .venv/installed-dev

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check $(TORCH) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: install
	@echo "Question: $(QUESTION)"
	@$(BIN)/onlevel chat "$(QUESTION)" --level A1 --seed 1 --compare

test: dev
	$(BIN)/pytest

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	fresh=$$(mktemp -d) && $(MAKE) protos GENERATED=$$fresh && \
	  diff -r -x __init__.py -x __pycache__ $$fresh/onlevel/v1 clients/python/onlevel/v1

protos: dev
	PATH="$(BIN):$$PATH" python -m grpc_tools.protoc -I protos protos/onlevel/v1/*.proto \
	  $(foreach kind,python grpc_python mypy mypy_grpc,--$(kind)_out=$(GENERATED))
