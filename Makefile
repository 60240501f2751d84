# Short commands over CMake.
BUILD ?= build
PREFIX ?= /usr/local
# Not every shell expands the tilde in PREFIX=~/papillon.
DESTINATION = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
FUZZ_SECONDS ?= 60
JOBS ?= $(shell nproc)
SOURCES = $(shell find $(wildcard include src cli tests examples bench) -name '*.[ch]' -o -name '*.[ch]pp')
# clang-tidy compiles what it checks, so it cannot check another processor's files.
FOREIGN = $(foreach processor,$(filter-out $(shell uname -m),x86_64 aarch64),\
    $(shell find src cli tests -path '*/$(processor)/*'))
PYTHON_COMMANDS = $(shell grep -lsx '.!/usr/bin/env python3' $(filter-out %.py,$(wildcard scripts/*)))

# Debian's AArch64 packages that the cross-build and the emulated guest need.
ARM64_PACKAGES = libjansson-dev libcmocka-dev libhwloc-dev

# Warnings stop the tests, and never someone who builds or installs.
BUILD_STRICTLY = $(if $(filter -DPAPILLON_WERROR=OFF,$(CMAKE_FLAGS)),cmake --build,scripts/build-strictly)

MAKEFLAGS += --no-print-directory

.PHONY: all deps configure configure-product demo test test-sanitized test-install conformance fuzz lint format \
    bench bench-engine bench-report bench-names bench-record install package clean configure-arm64 cross-arm64 test-pmu \
    test-programs test-nvidia-headers test-build-types decoder-tables can-install rhel8 test-rhel8

# What is installed, and the tests too once BUILD has been configured for them.
all: configure-product
	cmake --build $(BUILD) -j $(JOBS)

deps:
	@scripts/install-packages

configure: deps
	cmake -S . -B $(BUILD) -DPAPILLON_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING

configure-product:
	@scripts/install-packages --build
	@command -v cmake >/dev/null || { echo "Building needs CMake 3.18 or later, which is not on PATH." >&2; exit 1; }
	cmake -S . -B $(BUILD) -DPAPILLON_FINAL_PREFIX="$(DESTINATION)" $(CMAKE_FLAGS) --log-level=WARNING

demo: configure-product
	cmake --build $(BUILD) -j $(JOBS) --target matrix
	$(BUILD)/examples/matrix

test: configure
	$(BUILD_STRICTLY) $(BUILD) -j $(JOBS)
	cd $(BUILD) && ctest --output-on-failure --output-log ctest.log $(CTEST_FLAGS)
	@scripts/check-skips $(if $(STRICT_SKIPS),--strict) $(BUILD)

test-sanitized: export CTEST_FLAGS = -j $(JOBS)
test-sanitized:
	$(MAKE) test BUILD=$(BUILD)-asan CMAKE_FLAGS=-DPAPILLON_SANITIZE=address,undefined
	$(MAKE) test BUILD=$(BUILD)-tsan CMAKE_FLAGS="-DPAPILLON_SANITIZE=thread -DPAPILLON_ENGINE=OFF"

test-programs: deps
	@scripts/install-packages libclang-rt-dev golang-go default-jdk-headless postgresql \
	    libpython$$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')-testsuite
	$(MAKE) all
	tests/programs/programs.sh $(or $(ONLY),all) $(BUILD)/bin

test-nvidia-headers: deps
	scripts/check-nvidia-headers

test-install: deps
	$(MAKE) all
	JOBS=$(JOBS) tests/install/run $(BUILD) $(ONLY)

# Every build type with gcc and clang. COMPILERS and TYPES choose fewer, and TESTS=OFF leaves out the tests.
test-build-types: deps
	JOBS=$(JOBS) scripts/check-build-types $(BUILD)-types -DPAPILLON_TESTS=$(or $(TESTS),ON) $(CMAKE_FLAGS)

configure-arm64 test-pmu: export PMU_VM_PACKAGES = $(ARM64_PACKAGES)

# Jansson is built into the command, so that the installed tree needs only the target's C library. CMake cannot change
# the sysroot of a build, so one that was made with another is removed.
configure-arm64:
	@scripts/install-packages --only cmake make
	@sysroot=$$(scripts/pmu-vm --sysroot) && \
	    { grep -qsF "=$$sysroot" $(BUILD)-arm64/CMakeCache.txt || rm -rf $(BUILD)-arm64; } && \
	    cmake -S . -B $(BUILD)-arm64 -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake -DCMAKE_SYSROOT="$$sysroot" \
	    -DJANSSON_LIBRARY="$$sysroot/usr/lib/aarch64-linux-gnu/libjansson.a" $(ARM64_FLAGS) \
	    $(CMAKE_FLAGS) --log-level=WARNING --no-warn-unused-cli

cross-arm64:
	$(if $(filter file,$(origin PREFIX)),$(error Say where to install, as in: make cross-arm64 PREFIX=arm64))
	$(MAKE) configure-arm64 ARM64_FLAGS="-DPAPILLON_TESTS=OFF -UPAPILLON_MANUAL"
	cmake --build $(BUILD)-arm64 -j $(JOBS)
	cmake --install $(BUILD)-arm64 --prefix "$(DESTINATION)"

test-pmu:
	$(MAKE) configure-arm64 ARM64_FLAGS="-DPAPILLON_TESTS=ON -DPAPILLON_MANUAL=OFF"
	JOBS=$(JOBS) scripts/test-pmu $(BUILD)-arm64 $(CPUS)

conformance: deps
	$(MAKE) all
	cmake --install $(BUILD) --prefix $(BUILD)/installed >/dev/null
	scripts/conformance $(BUILD)/installed $(PART)

fuzz:
	@scripts/install-packages clang libclang-rt-dev
	$(MAKE) configure BUILD=$(BUILD)-fuzz CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang \
	    -DPAPILLON_SANITIZE=address,undefined,fuzzer-no-link -DPAPILLON_ENGINE=OFF"
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target fuzzer recording_fuzzer
	mkdir -p $(BUILD)-fuzz/corpus $(BUILD)-fuzz/recordings
	$(BUILD)-fuzz/tests/fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=tests/fuzz/inputs/ \
	    $(BUILD)-fuzz/corpus tests/fuzz/inputs
	$(BUILD)-fuzz/tests/recording_fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=tests/fuzz/recordings/ \
	    $(BUILD)-fuzz/recordings tests/fuzz/recordings

lint: configure
	@clang-format --dry-run --Werror $(SOURCES)
	@printf '%s\n' $(filter-out $(FOREIGN) tests/nvidia/declarations.cpp,$(filter %.c %.cpp,$(SOURCES))) | xargs -P $(JOBS) -n 8 scripts/tidy $(BUILD)
	shellcheck -x $$(grep -rlxE '#!/bin/(ba)?sh' .ci scripts tests packaging examples)
	shellcheck cli/completion/papillon.bash
	flake8 scripts $(PYTHON_COMMANDS) bench cli packaging
	mypy --strict --cache-dir $(BUILD)/mypy --scripts-are-modules scripts $(PYTHON_COMMANDS) bench cli
	flake8 tests/cli/manual && mypy --strict --cache-dir $(BUILD)/mypy scripts/manual tests/cli/manual
	@# Spack's own modules are not here to be checked against.
	mypy --strict --cache-dir $(BUILD)/mypy --ignore-missing-imports --allow-subclassing-any packaging
	@# Only Debian's own Node knows where Debian keeps eslint's modules.
	NODE_PATH=/usr/share/nodejs eslint --format unix cli tests/cli
	scripts/check-layers

format:
	@clang-format -i $(SOURCES)

decoder-tables: configure
	cmake --build $(BUILD) -j $(JOBS) --target decoder_generator
	$(BUILD)/tests/decoder_generator >$(BUILD)/forms.c
	cp $(BUILD)/forms.c src/engine/x86_64/forms.c

bench: deps
	$(MAKE) all
	cmake --install $(BUILD) --prefix $(BUILD)/installed >/dev/null
	bench/calls/compare.py $(BUILD)/installed $(BENCH_FLAGS)

bench-engine: configure
	cmake --build $(BUILD) -j $(JOBS) --target engine_bench engine_bench_threads papillon
	$(BUILD)/bench/engine/engine_bench $(BENCH_FLAGS)
	$(if $(BENCH_FLAGS),,bench/engine/whole.py $(BUILD)/bin/papillon $(BUILD)/bench/engine/engine_bench_threads)

bench-report: configure
	cmake --build $(BUILD) -j $(JOBS) --target papillon
	bench/report/merge.py $(BUILD)/bin/papillon $(BENCH_FLAGS)

bench-names: configure
	cmake --build $(BUILD) -j $(JOBS) --target papillon
	bench/report/names.py $(BUILD)/bin/papillon $(BENCH_FLAGS)

bench-record: configure
	cmake --build $(BUILD) -j $(JOBS) --target papillon
	bench/record/cost.py $(BUILD)/bin/papillon $(BENCH_FLAGS)

# Before the build, so that nobody waits for it only to be refused.
can-install:
	@folder="$(DESTDIR)$(DESTINATION)"; while [ ! -e "$$folder" ]; do folder=$$(dirname "$$folder"); done; \
	    [ -w "$$folder" ] || [ -w "$$folder/lib" ] || \
	    { echo "You may not write to $$folder. Say where to install, as in: make install PREFIX=~/papillon" >&2; exit 1; }

install: can-install all
	cmake --install $(BUILD) --prefix "$(DESTINATION)"

package: PREFIX = /usr/lib/papillon
package: all
	@scripts/install-packages --build dpkg-dev git
	packaging/source-archive $(BUILD)/packages
	packaging/debian/build $(BUILD) $(BUILD)/packages
	$(MAKE) rhel8

# Builds with RHEL 8's toolchain, and packs the result as the archive that runs anywhere.
rhel8:
	@scripts/install-packages --build
	JOBS=$(JOBS) packaging/portable/build $(BUILD)-rhel8 $(BUILD)/packages

test-rhel8: deps
	$(MAKE) rhel8
	JOBS=$(JOBS) tests/install/portable $(BUILD)/packages $(ONLY)

clean:
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-tsan $(BUILD)-fuzz $(BUILD)-arm64 $(BUILD)-types $(BUILD)-rhel8
