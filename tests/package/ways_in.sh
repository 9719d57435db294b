#!/usr/bin/env bash
# Usage: ways_in.sh this_build|shared_build|fetch_content|apart|latest
# CMakeLists.txt sets BUILD, VERSION, COMPONENTS, APART, CXX, CXXFLAGS and LATEST.
set -euxo pipefail

here=$(cd "$(dirname "$0")" && pwd)
source=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$here/consumer" consumer

read -ra components <<<"$COMPONENTS"
compiled=()  # those that are libraries, not headers alone
for component in "${components[@]}"; do
  [[ $component == asio || $component == httplib ]] || compiled+=("$component")
done

unity=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)  # only to be quick

works() { [ "$("$@")" = "$VERSION" ]; }

# with_cmake FOLDER CMAKE_OPTION...
with_cmake() {
  cmake -S consumer -B "$1" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
  cmake --build "$1"
  works "$1/consumer"
}

# with_find_package FOLDER PREFIX COMPONENT...
with_find_package() {
  with_cmake "$1" -DCMAKE_PREFIX_PATH="$work/$2" -DWANTED_VERSION="$VERSION" \
    -DCMAKE_CXX_STANDARD="${CXX_STANDARD:-23}" \
    -DWANTED_COMPONENTS="$(IFS=';' && echo "${*:3}")"
  grep "^crewpool_DIR:PATH=$work/$2/" "$1/CMakeCache.txt"
  grep -q -- "-I$work/$2/include" "$1/compile_commands.json"  # -isystem would hide its warnings
}

# Builds it as a program, and as a plug-in that Python loads with dlopen.
# shellcheck disable=SC2046,SC2086  # these are lists of flags
with_pkg_config() {
  local -x PKG_CONFIG_PATH LD_LIBRARY_PATH
  PKG_CONFIG_PATH=$(dirname "$(find "$work/$1" -name crewpool.pc)")
  LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..
  local modules=("${compiled[@]/#/crewpool-}" crewpool)
  works pkg-config --modversion crewpool
  $CXX $CXXFLAGS -std=c++23 -fPIC -c consumer/main.cpp "${compiled[@]/#/-DWITH_}" \
    $(pkg-config --cflags "${modules[@]}")
  $CXX $CXXFLAGS main.o -o program $(pkg-config --libs "${modules[@]}")
  works ./program
  $CXX $CXXFLAGS main.o -shared -o plugin.so $(pkg-config --libs "${modules[@]}")
  works python3 -c 'import ctypes; ctypes.CDLL("./plugin.so").main()'
}

# installed BUILD COMPONENT...: the first consumer includes every header, as C++26.
installed() {
  cmake --install "$1" --prefix "$work/first"
  mv first moved
  diff -r "$source/monitoring" moved/share/crewpool
  CXX_STANDARD=26 with_find_package from-moved moved "${@:2}"
  with_pkg_config moved
  [ ! -e "$1/crewpool-jobs" ] || works moved/bin/crewpool-jobs --version

  cpack --config "$1/CPackConfig.cmake" -B archives
  mkdir tarball
  tar -xf archives/crewpool-"$VERSION"-*.tar.gz -C tarball --strip-components=1
  with_find_package from-tarball tarball
  works dpkg-deb --field archives/libcrewpool-dev_*.deb Version
  dpkg-deb --extract archives/libcrewpool-dev_*.deb deb
  with_find_package from-deb deb/usr
}

# as_subproject CMAKE_OPTION...
as_subproject() {
  with_cmake parent "$@"
  python3 "$here/check_subproject.py" parent
  ctest --test-dir parent --show-only | grep 'Total Tests: 0'
  cmake --install parent --prefix unwanted
  [ ! -e unwanted ]
}

this_build() {
  installed "$BUILD" "${components[@]}"
  cmake -S consumer -B imports -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" -DWANTED_MODULE=module
  cmake --build imports --target importer
  works imports/importer
}

# As C++26, which users may choose.
shared_build() {
  cmake -S "$source" -B shared -DBUILD_SHARED_LIBS=ON -DBUILD_TESTING=OFF -DCREWPOOL_STRICT=ON \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_STANDARD=26 -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON \
    "${unity[@]}"
  cmake --build shared
  installed shared "${compiled[@]}"
  dpkg-deb --field archives/*.deb Depends | grep libc6
  python3 "$here/check_exports.py" moved "$BUILD"
}

make_repository() {
  mkdir repository
  cp -r "$source"/{CMakeLists.txt,cmake,examples,include,monitoring,src,tests} repository
  git -C repository init --quiet --initial-branch=main
  git -C repository add .
  git -C repository -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m Copy
}

fetch_content() {
  make_repository
  as_subproject -DCREWPOOL_URL="file://$work/repository" -DBUILD_SHARED_LIBS=ON \
    -G Ninja -DCREWPOOL_MODULE=ON
  works parent/importer
}

# The components that cannot join the others. One file can use only one Asio, and conda-forge puts
# the headers of another prometheus-cpp beside OpenTelemetry's.
apart() {
  read -ra components <<<"$APART"
  cmake --install "$BUILD" --prefix "$work/prefix"
  with_find_package from-prefix prefix "${components[@]}"
}

# LATEST is a prefix whose Boost has no CMake files, and must be chosen before the system's.
latest() {
  make_repository
  cmake -S "$here/latest" -B parent -DCREWPOOL_URL="file://$work/repository" \
    -DCMAKE_PREFIX_PATH="$LATEST" "${unity[@]}"
  grep -x "BoostAsio_INCLUDE_DIR:PATH=$LATEST/include" parent/CMakeCache.txt
  grep -x "StandaloneAsio_INCLUDE_DIR:PATH=$LATEST/include" parent/CMakeCache.txt
  cmake --build parent
  parent/asio_test --gtest_brief=1
  parent/standalone_asio_test --gtest_brief=1
  works parent/consumer
}

"$1"
