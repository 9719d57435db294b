#!/usr/bin/env bash
# Builds crewpool and its peers, then measures them. Arguments go to the driver: try --help.
# Only the report goes to standard output. KEEP_GOING=1 leaves out what fails to build.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$PWD/build/bench
peers=${XDG_CACHE_HOME:-$HOME/.cache}/crewpool/peers
conda_compiler=$peers/bin/$(uname -m)-conda-linux-gnu-g++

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

build_contenders() {
  build bench "$@" -DCMAKE_PREFIX_PATH="$out/prefix" -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$out/bin" ||
    tolerate_failure "the $1 tree"
}

install_library() {
  build . library -DBUILD_TESTING=OFF &&
    cmake --install "$out/library" --prefix "$out/prefix" >/dev/null
}

ensure_system_peers() {
  scripts/ensure-packages.sh "$@" || say "going on with those of $* that are installed"
}

ensure_conda_peers() {
  [[ -x $conda_compiler ]] && return
  command -v micromamba >/dev/null || return
  say "installing folly, Taskflow, oneTBB, OpenJDK and a compiler from conda-forge into $peers"
  micromamba create --yes --quiet --prefix "$peers" --channel conda-forge \
    folly taskflow tbb-devel openjdk=25 gxx_linux-64
}

prepare() {
  # What no longer builds must not be measured from an earlier copy.
  rm -rf "${out:?}/bin" "${out:?}/prefix"
  ensure_system_peers tzdata libboost-dev libtbb-dev libconcurrentqueue-dev
  install_library || tolerate_failure crewpool
  build_contenders system

  if ensure_conda_peers; then
    ensure_system_peers libquartz2-java libspring-context-java
    build_contenders conda -DCONDA_PEERS="$peers" -DCMAKE_CXX_COMPILER="$conda_compiler"
  else
    say "skipping folly, Taskflow, Java and compile times, which need micromamba and conda-forge"
  fi
}

[[ " $* " != *" --chart"* ]] || scripts/ensure-packages.sh gnuplot-nox >&2
[[ " $* " == *" --help "* || " $* " == *" --report"* ]] || prepare >&2
exec python3 -B bench/driver --bin "$out/bin" "$@"
