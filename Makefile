# `make demo` and `make test` need only Python and Rust. Everything is installed in .venv.

PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find rust/src -name '*.rs')

.PHONY: ready-model test-encoder demo test lint clean

demo: .venv/built
	mkdir -p target/demo
	$(BIN)/polycrf tag examples/inbox.mbox --summary
	$(BIN)/polycrf train examples/train.conll -o target/demo/people.crf
	$(BIN)/polycrf evaluate examples/test.conll --model target/demo/people.crf
	echo "Susan, ask Greg Wolfe about it" | $(BIN)/polycrf tag --model target/demo/people.crf -

# DATA is the folder of the open corpora; see docs/model-card.md.
ready-model: .venv/built
	$(BIN)/python tools/ready_model/build.py $(DATA)

test: .venv/with-test
	cargo test --locked --quiet
	POLYCRF_SIMD=avx2 cargo test --locked --quiet
	POLYCRF_SIMD=baseline cargo test --locked --quiet
	$(BIN)/pytest --quiet

test-encoder: .venv/with-test .venv/with-encoder
	$(BIN)/pytest --quiet tests/features/test_encoder.py

lint: .venv/with-test .venv/with-lint
	cargo fmt --check
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --locked --all-targets --features python -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml polycrf._core
	$(BIN)/lint-imports

clean:
	rm -rf .venv target python/polycrf/_core.*.so

$(BIN)/maturin:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip maturin

# Builds the core in place, and installs the package with its dependencies.
DEVELOP = VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --quiet --release --locked

.venv/built: $(SOURCES) | $(BIN)/maturin
	$(DEVELOP)
	touch $@

.venv/with-%: .venv/built
	$(DEVELOP) --extras $*
	touch $@
