# Short names for the usual jobs. The build itself is CMake's, and CMakePresets.json has its options.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FOLDER ?= .
PORT ?= 8080
SANITIZERS ?= thread
PLATFORMS ?= portable clang libcxx aarch64 mingw dll
SECONDS = 60
COPIES = 1
STORE =
export STORE

TEST_PACKAGES := ninja-build libgtest-dev pkg-config python3 tzdata libboost-dev libasio-dev \
  libcpp-httplib-dev nlohmann-json3-dev prometheus-cpp-dev prometheus libspdlog-dev \
  libtomlplusplus-dev git dpkg-dev file libsqlite3-dev libpq-dev libcli11-dev postgresql

comma := ,
SANITIZER_PRESET = $(firstword $(subst $(comma), ,$(SANITIZERS)))

MAKEFLAGS += --no-print-directory
.PHONY: demo jobs chaos test sanitize portability differential soak fuzz model mutants bench service lint docs clean

demo:
	@cmake --preset demo --log-level=NOTICE
	@cmake --build build/demo -j $(JOBS) --target crewpool_demo
	@build/demo/examples/crewpool_demo "$(FOLDER)"

jobs:
	@scripts/ensure-packages.sh libsqlite3-dev libpq-dev
	@cmake --preset demo --log-level=NOTICE
	@cmake --build build/demo -j $(JOBS) --target crewpool_jobs_demo
	@build/demo/examples/crewpool_jobs_demo "$$STORE"

# build PRESET, TARGET
define build
@scripts/ensure-packages.sh $(TEST_PACKAGES)
cmake --preset $(1) $(CMAKE_OPTIONS)
cmake --build build/$(1) -j $(JOBS) --target $(2)
endef

test: PRESET = test
sanitize: PRESET = $(SANITIZER_PRESET)
test sanitize:
	$(call build,$(PRESET),all)
	ctest --test-dir build/$(PRESET) -j $(JOBS) --output-on-failure --no-tests=error

differential:
	@scripts/ensure-packages.sh default-jdk-headless
	$(call build,test,differential_player)
	tests/differential/compare.py build/test/tests/differential/differential_player $(ARGS)

soak chaos: SANITIZERS =
soak chaos: PRESET = $(or $(SANITIZER_PRESET),test)
soak:
	$(call build,$(PRESET),crewpool_stress)
	seq $(COPIES) | xargs -P 0 -I {} $(if $(CPUS),taskset -c $(CPUS)) \
	  build/$(PRESET)/tests/stress/crewpool_stress --seconds $(SECONDS) \
	  $(if $(SANITIZERS),,--torrent 1000000) $(ARGS)

chaos:
	$(call build,$(PRESET),durable_replica)
	set -e; for each in sqlite postgres; do python3 -B tests/durable/soak.py \
	  build/$(PRESET)/tests/durable/durable_replica $$each --seconds $(SECONDS) $(ARGS); done

fuzz:
	@scripts/ensure-packages.sh clang-22 libclang-rt-22-dev
	$(call build,fuzz,fuzz_cron)
	@mkdir -p build/fuzz/corpus
	cd build/fuzz && tests/cron/fuzz_cron corpus -dict=$(CURDIR)/tests/cron/fuzz_cron.dict \
	  -max_total_time=$(SECONDS) $(ARGS)

model mutants:
	@scripts/ensure-packages.sh python3 relacy-dev
	cmake --preset model
	cmake --build build/model -j $(JOBS) --target model_checker
	tests/model/run.py build/model/tests/model --jobs $(JOBS) $(if $(filter mutants,$@),--mutants) $(ARGS)

portability:
	@scripts/ensure-packages.sh $(TEST_PACKAGES)
	set -e; for each in $(PLATFORMS); do JOBS=$(JOBS) scripts/portability.sh $$each $(ARGS); done

bench:
	@scripts/ensure-packages.sh python3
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
