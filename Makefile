# Every target sets up what it needs in .venv. See CONTRIBUTING.md.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
SITE = $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
CPP_FILES = $(shell find cpp tests bench examples -name '*.[ch]pp' -o -name '*.[ch]')
# The quick build hides missing includes, and clang-tidy cannot follow it.
CONFIGURE = $(BIN)/cmake -S . -G Ninja -DCMAKE_PREFIX_PATH=$(SITE) -DPOLICYSEARCH_TESTS=ON \
	-DPOLICYSEARCH_BENCHMARKS=ON -DPOLICYSEARCH_QUICK_BUILD=OFF
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: build test test-docs site core test-core test-embedded test-install sanitize lint tidy format generate bench bench-core

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=26.3"
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

build: .venv/ready
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/python -m pip install --quiet --no-build-isolation --editable '.[all]' \
		-Cbuild-dir=build/python -Cinstall.strip=false -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON

# The tests run exported models in onnxruntime, which has no build for this project's Python yet.
build/onnxruntime/ready: .venv/ready
	$(BIN)/uv venv --quiet --clear --python '>=3.11,<3.15' build/onnxruntime
	$(BIN)/uv pip install --quiet --python build/onnxruntime/bin/python onnxruntime
	touch $@

test: build build/onnxruntime/ready
	$(BIN)/python -m pytest -q --numprocesses $(JOBS) --dist worksteal -m "not docs"

test-docs: build
	$(BIN)/python -m pytest -q --numprocesses $(JOBS) --dist worksteal -m docs tests/project

site: build
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/site

# The core with CMake alone, with its tests and microbenchmarks.
core: .venv/ready
	$(CONFIGURE) -B build/core -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
	$(BIN)/cmake --build build/core --parallel $(JOBS)

test-core: core
	$(BIN)/ctest --test-dir build/core --output-on-failure

test-embedded: core build
	tools/test_embedded.sh

test-install: build
	tools/test_install.sh

sanitize: build
	tools/sanitize.sh

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

tidy: .venv/ready
	$(CONFIGURE) -B build/tidy -DPOLICYSEARCH_PYTHON=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
		-Dpybind11_DIR=$(SITE)/pybind11/share/cmake/pybind11
	find cpp tests bench examples -name '*.cpp' | xargs -P $(JOBS) -n 1 $(BIN)/clang-tidy --quiet -p build/tidy

format: .venv/ready
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	@$(BIN)/clang-format -i $(CPP_FILES)

# The stubs and the reference page that come from the options tables.
generate: build
	$(BIN)/python tools/generate.py

bench: build
	$(BIN)/python -m pip install --quiet --group bench
	$(BIN)/python bench/run.py $(WORKLOADS)

bench-core: core
	build/core/bench/cpp/policysearch_bench
