#!/usr/bin/env bash
# Usage: tools.sh thread_sanitizer|address_sanitizer|debug_containers|two_copies
# Builds a user's program in one of these ways, against an ordinary install of this build.
# CMakeLists.txt sets BUILD and CXX.
# shellcheck disable=SC2046  # pkg-config prints lists of flags
set -euxo pipefail

programs=$(cd "$(dirname "$0")" && pwd)/tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ulimit -c 0

cmake --install "$BUILD" --prefix prefix >/dev/null
PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name crewpool.pc)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..

build() { $CXX -std=c++23 "$@" $(pkg-config --cflags --libs crewpool); }

# fails_with TEXT COMMAND...
fails_with() {
  if "${@:2}" >output 2>&1; then return 1; fi
  grep -F "$1" output || { cat output && return 1; }
}

thread_sanitizer() {
  build -fsanitize=thread -g1 "$programs/sanitized.cpp" -o program
  ./program
  fails_with 'ThreadSanitizer: data race' ./program race
}

address_sanitizer() {
  build -fsanitize=address "$programs/sanitized.cpp" -o program
  ./program
  for capture in small large future; do fails_with heap-use-after-free ./program $capture; done
}

debug_containers() {
  printf '#include <crewpool/task/task.hpp>\nint main() {}\n' >empty.cpp
  fails_with needs_a_library_built_with_GLIBCXX_DEBUG \
    build -D_GLIBCXX_DEBUG -O1 -ffunction-sections -fdata-sections -Wl,--gc-sections empty.cpp
}

two_copies() {
  $CXX -std=c++23 -fPIC -c "$programs/two_copies.cpp" $(pkg-config --cflags crewpool)
  build two_copies.o -shared -Wl,--exclude-libs,ALL,-z,nodelete -o hidden.so
  build two_copies.o -ldl -o program
  ./program ./hidden.so nothing
  for object in pool context future; do
    fails_with 'two copies of the static library' ./program ./hidden.so $object
  done

  # Where the dynamic linker can merge the copies, they work as one.
  build two_copies.o -shared -o open.so
  build two_copies.o -ldl -rdynamic -o exporter
  for object in pool context; do ./exporter ./open.so $object; done
}

"$1"
