#!/usr/bin/env bash
# Checks the repository's C++ with clang-format and clang-tidy, and its layers.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/ensure-packages.sh clang-format clang-tidy libtbb-dev libconcurrentqueue-dev relacy-dev
git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
scripts/check-layers.sh

# The benchmarks are a project of their own, on an installed copy of the library.
out=$PWD/build/lint
configure() { cmake --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"; }
configure -S . -B "$out/all" -DCMAKE_UNITY_BUILD=OFF -DCREWPOOL_EXAMPLES=ON -DCREWPOOL_SERVICE=ON
configure -S . -B "$out/model" -DCMAKE_UNITY_BUILD=OFF -DBUILD_TESTING=OFF -DCREWPOOL_MODEL=ON
configure -S . -B "$out/library" -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None
cmake --build "$out/library" -j "${JOBS:=$(nproc)}" >/dev/null
cmake --install "$out/library" --prefix "$out/prefix" >/dev/null
configure -S bench -B "$out/bench" -DCMAKE_PREFIX_PATH="$out/prefix"

# tidy BUILD_TREE PATHSPEC...
tidy() {
  git ls-files -z "${@:2}" | xargs -0 -n 1 -P "$JOBS" clang-tidy --quiet -p "$1" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}
tidy "$out/all" '*.cpp' ':!bench' ':!tests/model'
tidy "$out/model" 'tests/model/*.cpp'
# The headers of these two peers need a newer compiler than the system's clang-tidy is.
tidy "$out/bench" 'bench/*.cpp' ':!bench/contenders/folly.cpp' ':!bench/contenders/taskflow.cpp'
