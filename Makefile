# ONLY=TEXT narrows `test`, `accuracy` and `bench` to the names that contain TEXT.
ONLY ?=

export MPICC ?= mpicc.openmpi
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
# The same selection everywhere: with another, cargo picks other features and builds again.
WORKSPACE := --release --locked --workspace
NEEDS := $(wildcard tests/needs/*.apt tests/needs/*.pip tests/needs/*.conda tests/needs/*.npm)
BENCHMARKS := $(notdir $(basename $(wildcard tests/benches/*.rs)) $(patsubst %/main.rs,%,$(wildcard tests/benches/*/main.rs)))
SKIP := $(if $(shell command -v micromamba),,--skip conda)
SAY_SKIPPED := $(if $(SKIP),@echo "Without micromamba the tests with 'conda' in their names were left out.")

.PHONY: demo test test-vscode vsix accuracy bench build needs
.NOTPARALLEL:

demo:
	@tests/needs/install tests/needs/demo.apt
	cargo build --release --locked
	@tests/demo $(RELEASE)/rankscope

test: build
	cargo test $(WORKSPACE) --no-fail-fast -- --test-threads 1 $(SKIP) $(ONLY)
	$(SAY_SKIPPED)

test-vscode: build vsix
	@tests/needs/install tests/needs/vscode/editor.conda
	cargo test $(WORKSPACE) --test editors -- --ignored

vsix:
	@tests/needs/install tests/needs/vscode/extension.npm
	npm --prefix frontend/vscode run package

accuracy: build
	@tests/needs/install tests/needs/accuracy/*
	SINGLE_RUNS=1 cargo test $(WORKSPACE) --test diagnosis -- --include-ignored --nocapture --test-threads 1 $(SKIP) $(ONLY)
	$(SAY_SKIPPED)

bench: build
	@status=0; for name in $(BENCHMARKS); do \
	    case $$name in *$(ONLY)*) echo "== $$name"; $(RELEASE)/examples/$$name || status=1;; esac; \
	done; \
	case scale in *$(ONLY)*) echo "== scale"; $(RELEASE)/rankscope-simulation || status=1;; esac; \
	exit $$status

build: needs
	cargo build $(WORKSPACE) --bins --tests --examples

needs:
	@tests/needs/install $(NEEDS)
