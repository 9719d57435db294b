#!/usr/bin/env bash
# Builds the example service, installing what it lacks, and runs it on 127.0.0.1.
#   scripts/service.sh [PORT [--config FILE]]
#   scripts/service.sh --build-only
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build/service

"$root/scripts/ensure-packages.sh" make pkg-config tzdata \
  libcpp-httplib-dev libspdlog-dev libtomlplusplus-dev prometheus-cpp-dev libsqlite3-dev >&2
cmake -S "$root" -B "$build" -DCREWPOOL_SERVICE=ON -DBUILD_TESTING=OFF >&2
cmake --build "$build" --target crewpool_service \
  --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}" >&2

[ "${1:-}" != --build-only ] || exit 0
exec "$build/examples/service/crewpool_service" --port "${1:-8080}" --store "$build/jobs.db" \
  "${@:2}"
