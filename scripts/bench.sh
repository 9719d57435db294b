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
    cmake --build "$out/$2" -- ${KEEP_GOING:+--keep-going}
}

build_contenders() {
  build bench "$@" -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$out/bin" || tolerate_failure "the $1 tree"
}

install_library() {
  build . library -DBUILD_TESTING=OFF &&
    cmake --install "$out/library" --prefix "$out/prefix" >/dev/null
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
  install_library || tolerate_failure crewpool

  scripts/ensure-packages.sh libboost-dev libtbb-dev libconcurrentqueue-dev ||
    say "going on with the system's peers that are installed"
  build_contenders system -DCMAKE_PREFIX_PATH="$out/prefix"

  if ensure_conda_peers; then
    build_contenders conda -DCONDA_PEERS="$peers" -DCMAKE_CXX_COMPILER="$conda_compiler"
  else
    say "skipping folly, Taskflow and OpenJDK, which need micromamba and conda-forge"
  fi
}

[[ " $* " == *" --help "* ]] || prepare >&2
exec python3 -B bench/driver --bin "$out/bin" "$@"
