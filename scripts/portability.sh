#!/usr/bin/env bash
# Builds the library and its tests for one platform, unoptimised, and runs them.
# Usage: portability.sh portable|clang|libcxx|aarch64|mingw [CTEST_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

platform=${1:?name a platform}
out=$PWD/build/$platform
: "${JOBS:=$(nproc)}"
options=(-DCMAKE_BUILD_TYPE=None -DCREWPOOL_STRICT=ON)
toolchain=--toolchain=$PWD/cmake/toolchains/$platform.cmake

# For a target that the system's C++ libraries were not compiled for.
leave_out() {
  for package in "$@"; do options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON"); done
}
build_googletest() {
  cmake -S /usr/src/googletest -B "$out/googletest" "$toolchain" --log-level=WARNING \
    -DBUILD_GMOCK=OFF -DCMAKE_INSTALL_PREFIX="$out/googletest/prefix"
  cmake --build "$out/googletest" -j "$JOBS" --target install >/dev/null
  options+=(-DGTest_DIR="$out/googletest/prefix/lib/cmake/GTest")
}

case $platform in
  portable)
    options+=(-DCREWPOOL_PORTABLE=ON)
    ;;
  clang)
    scripts/ensure-packages.sh clang-19
    options+=("$toolchain" -DBUILD_SHARED_LIBS=ON)
    ;;
  libcxx)
    scripts/ensure-packages.sh clang-19 libc++-19-dev libc++abi-19-dev googletest
    options+=("$toolchain")
    leave_out Cctz CppHttplib prometheus-cpp
    build_googletest
    ;;
  aarch64)
    scripts/ensure-packages.sh g++-aarch64-linux-gnu qemu-user googletest
    options+=("$toolchain")
    leave_out BoostAsio Cctz CppHttplib nlohmann_json prometheus-cpp
    build_googletest
    ;;
  mingw)
    scripts/ensure-packages.sh g++-mingw-w64-x86-64-posix wine wine64 googletest
    options+=("$toolchain")
    leave_out BoostAsio Cctz CppHttplib nlohmann_json prometheus-cpp
    build_googletest
    # A Wine of its own, with no .NET or browser to fetch, that stays up between the tests.
    export WINEPREFIX=$out/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe="
    runtime=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")
    export WINEPATH="$runtime;/usr/x86_64-w64-mingw32/lib"
    mkdir -p "$WINEPREFIX"
    wineserver --persistent >/dev/null 2>&1
    trap 'wineserver --kill' EXIT
    wineboot --init >/dev/null 2>&1
    ;;
  *)
    echo "portability.sh: there is no platform called $platform" >&2
    exit 2
    ;;
esac

cmake -S . -B "$out" "${options[@]}"
cmake --build "$out" -j "$JOBS"
ctest --test-dir "$out" -j "$JOBS" --output-on-failure --no-tests=error "${@:2}"
