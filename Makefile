# Override these as in: make test TORCH=2.12.0 TORCH_INDEX=https://download.pytorch.org/whl/cpu
PYTHON ?= python3
VENV ?= .venv
TORCH ?= 2.13.0
TORCH_INDEX ?=

BIN := $(VENV)/bin
READY := $(VENV)/.ready-$(TORCH)
DEMO := runs/demo

.PHONY: install demo test lint wheel
install: $(READY)

# torch comes first, so that the range in pyproject.toml finds it there and fetches no other.
$(READY): pyproject.toml setup.py $(wildcard nmt_gru/backends/core/*)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) torch==$(TORCH)
	$(BIN)/pip install --quiet --editable ".[dev]"
	rm -f $(VENV)/.ready-*
	touch $@

demo: install
	$(BIN)/nmt-gru translate "Where is the station?" "I have lost my keys, and it is raining." \
		"The government announced on Tuesday that prices had risen by 2.5% in a year."
	rm -rf $(DEMO)
	$(BIN)/nmt-gru train --data data/sample/train --valid data/sample/valid --src en --tgt fr \
		--preset cho-tiny --epochs 5 --threads 1 --out $(DEMO)
	$(BIN)/nmt-gru evaluate -m $(DEMO) --data data/sample/test
	$(BIN)/nmt-gru translate -m $(DEMO) "The white cow does not like the small garden." \
		"The big elephants admire the green apples." "The bee hides the pretty book."

test: install
	$(BIN)/pytest -n auto --maxprocesses 4

wheel: install
	$(BIN)/python scripts/tools/check_wheel.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
