#!/usr/bin/env bash
# Checks the repository's C++ with clang-format and clang-tidy, and its layers.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/ensure-packages.sh clang-22 clang-format-22 clang-tidy-22 \
  libtbb-dev libconcurrentqueue-dev relacy-dev
git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
scripts/check-layers.sh

# The benchmarks are a project of their own, on an installed copy of the library.
out=build/lint
configure() {
  cmake --log-level=WARNING --toolchain "$PWD/cmake/toolchains/clang.cmake" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON "$@"
}
everything=(-S . -DCREWPOOL_EXAMPLES=ON -DCREWPOOL_SERVICE=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
configure "${everything[@]}" -B $out/files -DCMAKE_UNITY_BUILD=OFF
# The analyzer enters included source files only if the path to the unity file has this word.
unity=$out/UnifiedSource
rm -rf $unity $out/model
configure "${everything[@]}" -B $unity -DCMAKE_UNITY_BUILD=ON
configure -S . -B $out/model -DBUILD_TESTING=OFF -DCREWPOOL_MODEL=ON
configure -S . -B $out/library -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_DISABLE_FIND_PACKAGE_{PostgreSQL,SQLite3}=ON  # headers are installed all the same
cmake --build $out/library -j "${JOBS:=$(nproc)}" >/dev/null
cmake --install $out/library --prefix "$PWD/$out/prefix" >/dev/null
configure -S bench -B $out/bench -DCMAKE_PREFIX_PATH="$PWD/$out/prefix"

# plan BUILD_TREE [OPTION...] < FILES: prints the arguments of clang-tidy for each file.
plan() { while read -r file; do echo "-p $* $file"; done; }

# Most checks spend their time on the standard headers, so they take a whole target at once.
targets=$(find $unity -name 'unity_*.cxx')
scenarios=$(find $out/model -name 'unity_scenarios_*.cxx' -o -name 'unity_protocols_*.cxx')
in_a_target=$(xargs sed -n "s|^#include \"$PWD/\(.*\)\"|\1|p" <<<"$targets $scenarios")
product='--checks=-bugprone-suspicious-include,bugprone-throwing-static-initialization'
tests='--checks=-bugprone-suspicious-include,-clang-analyzer-*'
{
  grep -F $unity/src/ <<<"$targets" | plan $unity "$product"  # first, as it takes longest
  grep -F $unity/examples/ <<<"$targets" | plan $unity "$product"
  grep -F $unity/tests/ <<<"$targets" | plan $unity "$tests"
  plan $out/model "$tests" --extra-arg=-Qunused-arguments <<<"$scenarios"
  # These peers need conda-forge or clang's own OpenMP, which linting does without.
  git ls-files 'bench/*.cpp' :!bench/contenders/{asio_flow,folly*,openmp,taskflow}.cpp |
    plan $out/bench "$tests" "--extra-arg=-isystem$(pkg-config --variable=includedir libpq)"
  # OpenTelemetry's test is in a target where that library is found, and cannot be parsed elsewhere.
  git ls-files '*.cpp' ':!bench' ':!tests/model' ':!tests/adapters/opentelemetry_test.cpp' |
    grep -vxF "$in_a_target" | plan $out/files
  git ls-files 'tests/model/*.cpp' | grep -vxF "$in_a_target" | plan $out/model
} | xargs -L 1 -P "$JOBS" clang-tidy-22 --quiet 2>&1 | sed -E '/^[0-9]+ warnings? generated\.$/d'
