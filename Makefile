PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
# The lock pins every package; the extras choose among them. It ships with the package, for `chatops init`.
LOCK = chatops/setup/requirements.lock
INSTALL = "$(BIN)/python" -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) </dev/null >&2

.PHONY: run test lint bench lock

run: $(VENV)/.run
	@exec "$(BIN)/chatops" $(ARGS)

# Tests start the bot hundreds of times, and with PYTHONDONTWRITEBYTECODE each start would compile it.
# They wait about half of their time, so four workers suit two cores too.
test: $(VENV)/.dev
	@"$(BIN)/python" -m compileall -q chatops adapters
	"$(BIN)/pytest" --numprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --strict chatops adapters tools
	@rm -rf build/imports && mkdir -p build/imports
	@cp -R chatops build/imports/ && cp -R adapters build/imports/chatops/
	cd build/imports && "$(BIN)/lint-imports" --no-cache ../../pyproject.toml

bench: $(VENV)/.dev
	"$(BIN)/python" -m benchmarks $(ARGS)

# It keeps the versions that still fit. ARGS=--upgrade takes the newest.
lock: | $(VENV)/bin/pip
	@"$(BIN)/python" -m pip install --quiet --disable-pip-version-check uv
	"$(BIN)/uv" pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--annotation-style line --custom-compile-command "make lock" --output-file $(LOCK) $(ARGS)

# A left-over egg-info would shadow the installed metadata for Python started in this folder.
$(VENV)/.run: pyproject.toml $(LOCK) | $(VENV)/bin/pip
	@echo "Installing into $(VENV). The first time takes a minute or two." >&2
	@$(INSTALL) --only-binary xllamacpp,onnxruntime,tokenizers --editable '.[local,tools]' || { \
		echo "Trying without the embedded model. The bot will need OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL." >&2; \
		$(INSTALL) --editable '.[tools]'; }
	@rm -rf *.egg-info && touch $@

$(VENV)/.dev: pyproject.toml $(LOCK) | $(VENV)/bin/pip
	@echo "Installing into $(VENV), with the test tools. The first time takes a few minutes." >&2
	@$(INSTALL) --editable '.[local,tools,postgres,dev]'
	@rm -rf *.egg-info && touch $@ $(VENV)/.run

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "chatops needs Python 3.11 or newer, and $(PYTHON) is not that. Name one: make run PYTHON=python3.12" >&2; \
		exit 1; }
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
		echo "$(PYTHON) cannot make a virtual environment. On Debian and Ubuntu: sudo apt install python3-venv" >&2; \
		exit 1; }
	@$(PYTHON) -m venv $(VENV)
