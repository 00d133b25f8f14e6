# PYTHON only installs uv, so any Python 3 with venv will do. The project runs on the version in .python-version.
PYTHON ?= python3
VERSION := $(shell cat .python-version)
BIN = .venv/bin
UV = .tools/uv/bin/uv
INSTALL = $(UV) pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt --editable
KERNEL_SOURCES := $(shell find export/irsight_export/kernels export/irsight_export/compiler -name '*.py') \
	$(wildcard edge/irsight/native/*abi.py)

.PHONY: demo test lint setup bench starters constraints
.DELETE_ON_ERROR:

demo: .venv/runtime
	$(BIN)/irsight run --picture demo.png --out /dev/null

test: lint
	$(BIN)/pytest --quiet --checked-kernels -k reference
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

setup: .venv/dev

# DATA and PEERS are directories; docs/benchmarks.md describes their contents.
bench: .venv/bench
	@# norfair requires NumPy 1, and supervision a second OpenCV; both run without them.
	$(UV) pip install --quiet --python .venv --no-deps norfair supervision
	mkdir -p build
	$(BIN)/python -m profiles.bench $(if $(DATA),--data "$(DATA)") $(if $(PEERS),--peers "$(PEERS)") > build/speed.md
	mv build/speed.md profiles/results/speed.md

starters: setup
	$(BIN)/python -m irsight_export.starters $(if $(DATA),--data "$(DATA)")

constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --all-extras --no-annotate --python-version $(VERSION) \
		--custom-compile-command 'make constraints' --output-file constraints.txt pyproject.toml

# PYTHON is resolved outside the checkout: inside it, pyenv's shims fail if .python-version is not installed.
$(UV):
	"$$(cd / && $(PYTHON) -c 'import sys; print(sys.executable)')" -m venv --clear .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check uv py-rattler

# An installed interpreter is used if there is one. Otherwise conda-forge supplies it.
.venv/pyvenv.cfg: .python-version $(UV)
	python=$$($(UV) python find --system --no-project $(VERSION)+gil 2>/dev/null) || { \
		echo 'Python $(VERSION) is not installed; fetching it from conda-forge into .tools/python.'; \
		.tools/uv/bin/python -I export/irsight_export/bundle/conda_python.py $(VERSION) .tools/python && \
		python=.tools/python/bin/python$(VERSION); } && \
	$(UV) venv --quiet --clear --seed --python "$$python" .venv

# The runtime has no compiler, so changed kernels need a new install.
.venv/runtime: .venv/pyvenv.cfg pyproject.toml constraints.txt $(KERNEL_SOURCES)
	@echo "Installing the runtime and compiling its kernels; the first time takes a few minutes."
	$(INSTALL) . --reinstall-package irsight
	$(BIN)/python -m compileall -q edge
	touch $@

.venv/dev .venv/bench: .venv/%: .venv/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing the $* tools, including PyTorch; the first time takes a few minutes."
	$(INSTALL) '.[$*]'
	$(BIN)/python -m compileall -q edge export
	touch $@ .venv/runtime
