# A short front for CMake. docs/development.md describes the targets.

PYTHON := .venv/bin/python
VENV := .venv/installed
PREFIX := /usr/local
SECONDS_EACH := 600
# `make GPU=1`, perhaps with CUDNN=1, and ARCH=native or ARCH=sm_86 for one kind of GPU. See docs/cuda.md.
ARCH := all-major
switch = $(if $(filter 1,$(1)),ON,OFF)
OPTIONS := DUSKNET_CUDA:BOOL=$(call switch,$(GPU)) DUSKNET_CUDNN:BOOL=$(call switch,$(CUDNN)) \
           DUSKNET_CUDA_ARCH:STRING=$(ARCH)
CONFIGURE := cmake -B build -G Ninja --log-level=WARNING $(addprefix -D,$(OPTIONS))
IS_CONFIGURED := test -f build/build.ninja $(foreach option,$(OPTIONS),&& grep -qx $(option) build/CMakeCache.txt)
CTEST := ctest --test-dir build --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: detector install demo test test-slow test-arm test-cuda arm lint format fuzz benchmark cuda-toolkit clean \
        build-python build-tests

detector:
	@$(IS_CONFIGURED) || $(CONFIGURE) || { tools/packages.sh list build; exit 1; }
	@cmake --build build --target detector scenes || { tools/packages.sh list build; exit 1; }
	@ln -sf build/detector detector
	@ln -sf detector darknet

install: detector
	@cmake --build build --target dusknet_shared darknet_shared
	cmake --install build --prefix "$(PREFIX)"

demo: install-build
	@$(MAKE) --no-print-directory detector
	./detector test cfg/cpuNet.cfg weights stop.jpg

# CTest names the C++ tests that it skipped; those of pytest are in its log.
test: build-tests
	$(CTEST) --label-exclude slow
	@grep '^SKIPPED' build/Testing/Temporary/LastTest.log || true

test-slow: install-emulator install-browser build-tests
	@cmake --build build --target sanitized_tests
	$(CTEST) --label-regex slow
	@grep '^SKIPPED' build/Testing/Temporary/LastTest.log || true

# The program and both libraries for 64-bit ARM, in build-arm.
arm: install-build install-arm
	@tools/arm_sysroot.sh build-arm/sysroot
	@cmake -B build-arm -G Ninja --log-level=WARNING --no-warn-unused-cli -DDUSKNET_TESTS=ON \
	    --toolchain cmake/toolchains/aarch64.cmake
	@cmake --build build-arm --target detector dusknet_shared darknet_shared

test-arm: install-emulator $(VENV) arm
	@$(MAKE) --no-print-directory detector
	@cmake --build build-arm --target op_tests
	printf 'pi3\npi5\n' | xargs -P2 -n1 $(PYTHON) -m pytest -q tests/conformance/arm.py -k

# Both CUDA builds, for one architecture and without a GPU. It leaves the default build behind.
test-cuda: install-lint build-tests
	@nvcc -E -x c++ -include cudnn.h /dev/null >/dev/null 2>&1 || $(MAKE) --no-print-directory cuda-toolkit
	@for cudnn in 0 1; do \
	    $(MAKE) --no-print-directory detector GPU=1 CUDNN=$$cudnn ARCH=sm_75 && \
	    cmake --build build --target detector_emulated && \
	    $(PYTHON) -m pytest -q tests/cli/test_cuda.py && \
	    $(PYTHON) tools/lint.py src/backends/cuda/nvidia || exit 1; \
	done
	@$(MAKE) --no-print-directory detector GPU=0 CUDNN=0

cuda-toolkit: $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement tools/requirements-cuda.txt

# clang-tidy needs the headers that the build generates.
lint: install-lint build-tests
	$(PYTHON) tools/lint.py $(FILES)

format: install-lint $(VENV)
	$(PYTHON) tools/lint.py --format $(FILES)

fuzz: install-build install-fuzz
	tools/fuzz.sh $(SECONDS_EACH) $(FORMATS)

benchmark: install-build install-python install-benchmark $(if $(filter detect,$(ARGS)),build-python)
	@$(MAKE) --no-print-directory detector
	@cmake --build build --target seed_weights
	python3 tools/benchmark.py $(ARGS)

clean:
	rm -rf build build-arm detector darknet

build-python: install-build install-test $(VENV)
	@$(CONFIGURE) -DDUSKNET_TESTS=ON
	@cmake --build build --target _engine

build-tests: install-build install-test $(VENV)
	@$(CONFIGURE) -DDUSKNET_TESTS=ON
	@cmake --build build
	@$(MAKE) --no-print-directory detector

$(VENV): tools/requirements.txt | install-python
	@echo "Installing the Python tools into .venv"
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

install-%:
	@tools/packages.sh install $*

# Only one apt-get can run at a time. Ninja builds in parallel all the same.
.NOTPARALLEL:
