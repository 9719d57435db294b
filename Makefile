# Short names for the usual jobs. The build itself is CMake's.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FOLDER ?= .
PORT ?= 8080
SANITIZERS ?= thread
PLATFORMS ?= portable clang libcxx aarch64 mingw dll
SECONDS = 60
COPIES = 1

BUILD_PACKAGES := g++ cmake
TEST_PACKAGES := $(BUILD_PACKAGES) libgtest-dev pkg-config python3 tzdata libboost-dev \
  libcpp-httplib-dev nlohmann-json3-dev prometheus-cpp-dev prometheus libspdlog-dev \
  libtomlplusplus-dev git dpkg-dev file

# Most of a file's compile time goes on the same headers.
UNITY := -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0

comma := ,
SANITIZER_FOLDER = build/$(firstword $(subst $(comma), ,$(SANITIZERS)))
SANITIZER_OPTIONS = -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS="-Og -g1 -fsanitize=$(SANITIZERS) -fno-sanitize-recover=all"

MAKEFLAGS += --no-print-directory
.PHONY: demo test sanitize portability differential soak fuzz model mutants bench service lint docs clean

demo:
	@command -v cmake >/dev/null && command -v c++ >/dev/null || \
	  scripts/ensure-packages.sh $(BUILD_PACKAGES)
	@cmake -S . -B build/demo --log-level=NOTICE -DBUILD_TESTING=OFF -DCREWPOOL_EXAMPLES=ON
	@cmake --build build/demo -j $(JOBS) --target crewpool_demo
	@build/demo/examples/crewpool_demo "$(FOLDER)"

# run_tests FOLDER, CMAKE_OPTIONS
define run_tests
@scripts/ensure-packages.sh $(TEST_PACKAGES)
cmake -S . -B $(1) $(UNITY) $(2)
cmake --build $(1) -j $(JOBS)
ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error
endef

test:
	$(call run_tests,build/test,-DCREWPOOL_EXAMPLES=ON $(CMAKE_OPTIONS))

sanitize:
	$(call run_tests,$(SANITIZER_FOLDER),$(SANITIZER_OPTIONS))

# build_target FOLDER, TARGET, CMAKE_OPTIONS
define build_target
@scripts/ensure-packages.sh $(TEST_PACKAGES)
cmake -S . -B $(1) --log-level=NOTICE $(UNITY) $(3)
cmake --build $(1) -j $(JOBS) --target $(2)
endef

differential:
	@scripts/ensure-packages.sh default-jdk-headless
	$(call build_target,build/test,differential_player)
	tests/differential/compare.py build/test/tests/differential/differential_player $(ARGS)

soak: SANITIZERS =
soak: SOAK_FOLDER = $(if $(SANITIZERS),$(SANITIZER_FOLDER),build/test)
soak:
	$(call build_target,$(SOAK_FOLDER),crewpool_stress,$(if $(SANITIZERS),$(SANITIZER_OPTIONS)))
	seq $(COPIES) | xargs -P 0 -I {} $(if $(CPUS),taskset -c $(CPUS)) \
	  $(SOAK_FOLDER)/tests/stress/crewpool_stress --seconds $(SECONDS) \
	  $(if $(SANITIZERS),,--torrent 1000000) $(ARGS)

fuzz:
	@scripts/ensure-packages.sh clang libclang-rt-dev
	$(call build_target,build/fuzz,fuzz_cron,-DCMAKE_CXX_COMPILER=clang++ -DCREWPOOL_FUZZ=ON)
	@mkdir -p build/fuzz/corpus
	cd build/fuzz && tests/cron/fuzz_cron corpus -dict=$(CURDIR)/tests/cron/fuzz_cron.dict \
	  -max_total_time=$(SECONDS) $(ARGS)

model mutants:
	@scripts/ensure-packages.sh $(BUILD_PACKAGES) python3 relacy-dev
	cmake -S . -B build/model -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF -DCREWPOOL_MODEL=ON
	cmake --build build/model -j $(JOBS) --target model_checker
	tests/model/run.py build/model/tests/model --jobs $(JOBS) $(if $(filter mutants,$@),--mutants) $(ARGS)

portability:
	@scripts/ensure-packages.sh $(TEST_PACKAGES)
	set -e; for each in $(PLATFORMS); do JOBS=$(JOBS) scripts/portability.sh $$each $(ARGS); done

bench:
	@scripts/ensure-packages.sh $(BUILD_PACKAGES) python3
	@scripts/bench.sh $(ARGS)

service:
	@scripts/service.sh $(PORT)

lint:
	@scripts/ensure-packages.sh $(TEST_PACKAGES)
	@scripts/lint.sh

docs:
	@scripts/ensure-packages.sh doxygen python3
	@rm -rf build/docs
	doxygen docs/Doxyfile
	python3 tests/docs/check.py
	@echo "The reference is at build/docs/index.html"

clean:
	rm -rf build
