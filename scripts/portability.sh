#!/usr/bin/env bash
# Builds the library and its tests for one platform, unoptimised, and runs them.
# Usage: portability.sh portable|clang|libcxx|aarch64|mingw|dll [CTEST_OPTION...]
# TARGETS="task_test platform_test" builds and runs only those programs.
set -euo pipefail
cd "$(dirname "$0")/.."

platform=${1:?name a platform}
out=$PWD/build/$platform
: "${JOBS:=$(nproc)}"
options=()

# build_googletest TOOLCHAIN
build_googletest() {
  scripts/ensure-packages.sh googletest
  local folder=$PWD/build/$1/googletest
  cmake -S /usr/src/googletest -B "$folder" --toolchain "$PWD/cmake/toolchains/$1.cmake" \
    --log-level=ERROR -DBUILD_GMOCK=OFF -DCMAKE_INSTALL_PREFIX="$folder/prefix"
  cmake --build "$folder" -j "$JOBS" --target install >/dev/null
  options+=(-DGTest_DIR="$folder/prefix/lib/cmake/GTest")
}

# nlohmann/json suits any target, but must be reached without the rest of the host's /usr/include.
borrow_json() {
  mkdir -p "$out/json/include" "$out/json/share/cmake"
  cp -ru /usr/include/nlohmann "$out/json/include"
  cp -ru /usr/share/cmake/nlohmann_json "$out/json/share/cmake"
  options+=(-Dnlohmann_json_DIR="$out/json/share/cmake/nlohmann_json")
}

for_arm() {
  scripts/ensure-packages.sh qemu-user
  PATH=$(scripts/ensure-conda.sh aarch64 gxx_impl_linux-aarch64=15)/bin:$PATH
  build_googletest aarch64
  QEMU_LD_PREFIX=$(aarch64-conda-linux-gnu-g++ -print-sysroot)
  QEMU_SET_ENV=LD_LIBRARY_PATH=$(dirname "$(aarch64-conda-linux-gnu-g++ -print-libgcc-file-name)")
  export QEMU_LD_PREFIX QEMU_SET_ENV
}

for_windows() {
  scripts/ensure-packages.sh wine wine64
  local compiler threads
  compiler=$(scripts/ensure-conda.sh mingw gxx_impl_win-64=15)
  threads=$(scripts/ensure-conda.sh winpthread --platform win-64 --no-deps libwinpthread)
  PATH=$compiler/bin:$PATH
  build_googletest mingw

  # A Wine of our own, with no .NET or browser to fetch, that stays up between the tests.
  export WINEPREFIX=$PWD/build/mingw/wine WINEDEBUG=-all
  export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe="
  export WINEPATH="$compiler/x86_64-w64-mingw32/lib;$threads/Library/bin;$out/src;$out/src/trace"
  mkdir -p "$WINEPREFIX"
  wineserver --persistent >/dev/null 2>&1
  trap 'wineserver --kill' EXIT
  wineboot --init >/dev/null 2>&1
}

case $platform in
  portable) ;;
  clang) scripts/ensure-packages.sh clang-22 ;;
  libcxx)
    scripts/ensure-packages.sh clang-22 libc++-22-dev libc++abi-22-dev
    build_googletest libcxx
    ;;
  aarch64) for_arm ;;
  mingw) for_windows ;;
  dll)  # two programs that between them use every layer, and an optional library
    for_windows
    borrow_json
    : "${TARGETS:=crewpool_stress trace_test}"
    ;;
  *)
    echo "portability.sh: there is no platform called $platform" >&2
    exit 2
    ;;
esac

cmake --preset "$platform" "${options[@]}"
# shellcheck disable=SC2086  # a list of names
cmake --build "$out" -j "$JOBS" --target ${TARGETS:-all}
ctest --test-dir "$out" -j "$JOBS" --output-on-failure --no-tests=error \
  ${TARGETS:+--exclude-regex _NOT_BUILT} "${@:2}"
