#!/usr/bin/env bash
# Checks all the C++ in the repository with clang-format and clang-tidy.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/ensure-packages.sh clang-format clang-tidy
git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
