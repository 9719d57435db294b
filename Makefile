# Short names for the usual jobs. The build itself is CMake's.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FOLDER ?= .
PORT ?= 8080

BUILD_PACKAGES := g++ cmake
TEST_PACKAGES := $(BUILD_PACKAGES) libgtest-dev libcctz-dev tzdata

MAKEFLAGS += --no-print-directory
.PHONY: demo test bench service lint clean

demo:
	@command -v cmake >/dev/null && command -v c++ >/dev/null || \
	  scripts/ensure-packages.sh $(BUILD_PACKAGES)
	@cmake -S . -B build/demo --log-level=NOTICE -DBUILD_TESTING=OFF -DCREWPOOL_EXAMPLES=ON
	@cmake --build build/demo -j $(JOBS) --target crewpool_demo
	@build/demo/examples/crewpool_demo "$(FOLDER)"

test:
	@scripts/ensure-packages.sh $(TEST_PACKAGES)
	cmake -S . -B build/test -DCREWPOOL_EXAMPLES=ON $(CMAKE_OPTIONS)
	cmake --build build/test -j $(JOBS)
	ctest --test-dir build/test -j $(JOBS) --output-on-failure --no-tests=error

bench:
	@scripts/ensure-packages.sh $(BUILD_PACKAGES) python3
	@scripts/bench.sh $(ARGS)

service:
	@scripts/service.sh $(PORT)

lint:
	@scripts/lint.sh

clean:
	rm -rf build
