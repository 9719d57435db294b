#!/usr/bin/env bash
# Builds the library and its tests for one platform, unoptimised, and runs them.
# Usage: portability.sh portable|clang|libcxx|aarch64|mingw|dll [CTEST_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

platform=${1:?name a platform}
out=$PWD/build/$platform
: "${JOBS:=$(nproc)}"
options=(-DCMAKE_BUILD_TYPE=None -DCREWPOOL_STRICT=ON)
targets=(all)
selection=()

use_toolchain() {
  toolchain=$1
  options+=(--toolchain "$PWD/cmake/toolchains/$toolchain.cmake")
}

# For a toolchain that the system's C++ libraries were not compiled for.
leave_out() {
  for package in "$@"; do options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON"); done
}

build_googletest() {
  local folder=$PWD/build/$toolchain/googletest
  cmake -S /usr/src/googletest -B "$folder" --toolchain "$PWD/cmake/toolchains/$toolchain.cmake" \
    --log-level=WARNING -DBUILD_GMOCK=OFF -DCMAKE_INSTALL_PREFIX="$folder/prefix"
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

# A Wine of our own, with no .NET or browser to fetch, that stays up between the tests.
start_wine() {
  export WINEPREFIX=$PWD/build/mingw/wine WINEDEBUG=-all
  export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe="
  local runtime
  runtime=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")
  export WINEPATH="$runtime;/usr/x86_64-w64-mingw32/lib;$out/src;$out/src/trace"
  mkdir -p "$WINEPREFIX"
  wineserver --persistent >/dev/null 2>&1
  trap 'wineserver --kill' EXIT
  wineboot --init >/dev/null 2>&1
}

for_windows() {
  scripts/ensure-packages.sh g++-mingw-w64-x86-64-posix wine wine64 googletest
  use_toolchain mingw
  leave_out BoostAsio CppHttplib prometheus-cpp
  build_googletest
  start_wine
}

case $platform in
  portable)
    options+=(-DCREWPOOL_PORTABLE=ON)
    ;;
  clang)
    scripts/ensure-packages.sh clang-19
    use_toolchain clang
    options+=(-DBUILD_SHARED_LIBS=ON)
    ;;
  libcxx)
    scripts/ensure-packages.sh clang-19 libc++-19-dev libc++abi-19-dev googletest
    use_toolchain libcxx
    leave_out CppHttplib prometheus-cpp
    build_googletest
    ;;
  aarch64)
    scripts/ensure-packages.sh g++-aarch64-linux-gnu qemu-user googletest
    use_toolchain aarch64
    leave_out BoostAsio CppHttplib nlohmann_json prometheus-cpp
    build_googletest
    ;;
  mingw)
    for_windows
    leave_out nlohmann_json
    ;;
  dll)  # two programs that between them use every layer, and an optional library
    for_windows
    borrow_json
    options+=(-DBUILD_SHARED_LIBS=ON)
    targets=(crewpool_stress trace_test)
    selection=(--exclude-regex _NOT_BUILT)
    ;;
  *)
    echo "portability.sh: there is no platform called $platform" >&2
    exit 2
    ;;
esac

cmake -S . -B "$out" "${options[@]}"
cmake --build "$out" -j "$JOBS" --target "${targets[@]}"
ctest --test-dir "$out" -j "$JOBS" --output-on-failure --no-tests=error "${selection[@]}" "${@:2}"
