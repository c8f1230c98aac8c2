# ONLY=TEXT narrows `test`, `accuracy`, `bench` and `fuzz` to the names that contain TEXT.
ONLY ?=
# Further MPI tools for `bench` to compare with: the libraries to preload.
TOOLS ?=
# For each target of `fuzz`.
FUZZ_SECONDS ?= 30

export MPICC ?= mpicc.openmpi
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
# The same selection everywhere: with another, cargo picks other features and builds again.
WORKSPACE := --release --locked --workspace
NEEDS := $(wildcard tests/needs/*.apt tests/needs/*.pip tests/needs/*.conda tests/needs/*.npm)
# Debian has neither micromamba nor a Node.js this new.
MISSING := $(if $(shell command -v micromamba),,conda) $(shell tests/needs/has-node || echo nodejs)
SKIP := $(MISSING:%=--skip %)
SAY_SKIPPED := $(if $(SKIP),@echo "Left out for want of micromamba or Node.js 26: the tests named" $(MISSING:%="*%*"))

.PHONY: demo test test-vscode vsix accuracy bench fuzz dist build needs
.NOTPARALLEL:

demo:
	@tests/needs/install tests/needs/demo.apt
	cargo build --release --locked
	@tests/demo $(RELEASE)/rankscope

test: build
	cargo test $(WORKSPACE) --tests --no-fail-fast -- --test-threads 1 $(SKIP) $(ONLY)
	$(SAY_SKIPPED)

test-vscode: build vsix
	@tests/needs/install tests/needs/vscode/editor.conda
	cargo test $(WORKSPACE) --test editors -- --ignored

vsix:
	@tests/needs/install tests/needs/vscode/extension.npm
	npm --prefix frontend/vscode run package

accuracy: build
	@tests/needs/install tests/needs/accuracy/*
	cargo test $(WORKSPACE) --tests --no-fail-fast -- --include-ignored --skip vscode:: --nocapture --test-threads 1 $(SKIP) $(ONLY)
	$(SAY_SKIPPED)

bench: build
	@tests/needs/install tests/needs/bench/*
	cargo build $(WORKSPACE) --examples
	@tests/bench $(RELEASE) "$(ONLY)" $(TOOLS)

fuzz:
	@tests/needs/install tests/needs/fuzz/*
	@tests/fuzz/run $(FUZZ_SECONDS) $(ONLY)

# The probe's build inherits the linker.
dist: export CC := $(CURDIR)/packaging/cc
dist: export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER := $(CURDIR)/packaging/cc
dist:
	@command -v micromamba >/dev/null || { echo "make dist takes glibc 2.28 from conda-forge, so it needs micromamba on the PATH." >&2; exit 1; }
	@tests/needs/install tests/needs/dist/*
	cargo build --release --locked --target-dir target/dist
	packaging/check target/dist/release/rankscope
	packaging/pack target/dist/release/rankscope target/dist

build: needs
	cargo build $(WORKSPACE) --bins --tests

needs:
	@tests/needs/install $(NEEDS)
