# The ways in. CMake does the building; this file fetches what it needs and runs the rest.
DEPS := $(CURDIR)/.deps
BUILD ?= build
WINDOWS := $(BUILD)/windows
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTEST_FLAGS ?= -n 2
CMAKE := PATH="$(DEPS)/c/bin:$$PATH" cmake
TOOLS := PATH="$(DEPS)/test/bin:$$PATH"
PYTEST := $(TOOLS) TARN_BUILD=$(BUILD) pytest -q $(PYTEST_FLAGS)

.PHONY: all configure test-programs tools demo install package test test-long test-services test-all test-sanitized lint format bench clean
.PHONY: configure-windows package-windows windows-programs test-windows test-under-wine lint-windows

all: configure
	@$(CMAKE) --build $(BUILD)

configure:
	@command -v $(CC) >/dev/null && command -v $(CXX) >/dev/null || \
	  { echo "a C or C++ compiler is missing: install both, for example with: sudo apt install build-essential" >&2; exit 1; }
	@scripts/install-deps c
	@scripts/install-deps npm
	@scripts/install-deps notices
	@test -f $(BUILD)/build.ninja || \
	  $(CMAKE) -B $(BUILD) -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$(DEPS)/c" \
	    -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_MAKE_PROGRAM="$(DEPS)/c/bin/ninja" $(CMAKE_FLAGS)

tools:
	@scripts/install-deps test

test-programs: configure tools
	@$(CMAKE) --build $(BUILD) --target test-programs

demo: all
	@scripts/demo $(BUILD)

# Some shells leave the ~ in PREFIX=~/.local as it is.
install: all
	@$(CMAKE) --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))" >/dev/null

package: all
	@$(CMAKE) --build $(BUILD) --target archive

test: test-programs
	$(PYTEST) -m "not service and not long and not windows"

test-long: test-programs
	$(PYTEST) -m "long and not service and not windows"

test-services: test-programs
	$(PYTEST) -m "service and not windows"

test-all: test test-long test-services

test-sanitized:
	$(MAKE) --no-print-directory test BUILD=build/sanitized CMAKE_FLAGS=-DTARN_SANITIZE=ON

# The program for Windows is built on Linux, and tested under Wine.
configure-windows: configure
	@packaging/windows/build-libraries
	@test -f $(WINDOWS)/build.ninja || \
	  $(CMAKE) -B $(WINDOWS) -G Ninja --log-level=WARNING --toolchain "$(CURDIR)/packaging/windows/toolchain.cmake" \
	    -DCMAKE_MAKE_PROGRAM="$(DEPS)/c/bin/ninja" $(CMAKE_FLAGS)

package-windows: configure-windows
	@$(CMAKE) --build $(WINDOWS) --target archive

windows-programs: package-windows test-programs
	@$(CMAKE) --build $(WINDOWS) --target test-programs

test-windows: windows-programs
	$(TOOLS) TARN_BUILD=$(WINDOWS) pytest -q $(PYTEST_FLAGS) -m windows

test-under-wine: windows-programs
	$(TOOLS) TARN_BUILD=$(WINDOWS) pytest -q $(PYTEST_FLAGS) -m "not service and not long and not windows"

lint: test-programs
	@$(TOOLS) scripts/lint $(BUILD) $(FILES)

lint-windows: windows-programs
	@$(TOOLS) scripts/lint $(WINDOWS) src/os/windows/*.c tests/windows/*.c

format: tools
	@$(TOOLS) scripts/lint --fix $(FILES)

bench: all tools
	$(TOOLS) python bench/run.py $(BUILD)/tarn $(JOBS)

clean:
	rm -rf $(BUILD)
