#!/usr/bin/env bash
# Builds crewpool and its peers, then measures them. Arguments go to the driver: try --help.
# Only the report goes to standard output. KEEP_GOING=1 leaves out what fails to build, and SHARED=1
# uses crewpool as a shared library.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$PWD/build/bench

say() { echo "bench: $*"; }

tolerate_failure() {
  [[ -n ${KEEP_GOING:-} ]] || exit 1
  say "going on without the parts of $1 that failed to build"
}

# build SOURCE TREE [CMAKE_OPTION...]
build() {
  cmake -S "$1" -B "$out/$2" -G "Unix Makefiles" --log-level=NOTICE \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_TARGET_MESSAGES=OFF "${@:3}" &&
    cmake --build "$out/$2" -j "${JOBS:-$(nproc)}" -- ${KEEP_GOING:+--keep-going}
}

install_library() {
  build . library -DBUILD_TESTING=OFF -DBUILD_SHARED_LIBS="${SHARED:-0}" &&
    cmake --install "$out/library" --prefix "$out/prefix" >/dev/null
}

ensure_system_peers() {
  scripts/ensure-packages.sh "$@" || say "going on with those of $* that are installed"
}

install_graphile() {
  mkdir -p "$out/graphile" && cp bench/contenders/graphile/* "$out/graphile" &&
    npm install --prefix "$out/graphile" --engine-strict --ignore-scripts --no-audit --no-fund &&
    ln -s ../graphile/contender.js "$out/bin/graphile"
}

prepare() {
  # What no longer builds must not be measured from an earlier copy.
  rm -rf "${out:?}/bin" "${out:?}/prefix"
  ensure_system_peers tzdata libboost-dev libtbb-dev libconcurrentqueue-dev libsqlite3-dev \
    libpq-dev postgresql
  install_library || tolerate_failure crewpool

  local peers
  if peers=$(scripts/ensure-conda.sh peers folly taskflow tbb-devel openjdk=25); then
    ensure_system_peers libquartz2-java libspring-context-java
  else
    say "skipping folly, Taskflow, Java and compile times, which need micromamba and conda-forge"
  fi
  build bench contenders -DCONDA_PEERS="$peers" -DCMAKE_PREFIX_PATH="$out/prefix" \
    -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$out/bin" || tolerate_failure "the contenders"
  install_graphile || say "skipping graphile-worker, which needs Node.js 26 and npm"
}

[[ " $* " != *" --chart"* ]] || scripts/ensure-packages.sh gnuplot-nox >&2
[[ " $* " == *" --help "* || " $* " == *" --report"* ]] || prepare >&2
exec python3 -B bench/driver --bin "$out/bin" "$@"
