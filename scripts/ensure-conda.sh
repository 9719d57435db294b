#!/usr/bin/env bash
# Prints the folder of a cached environment of conda-forge packages, after making it if need be.
# Usage: ensure-conda.sh NAME MICROMAMBA_ARGUMENT...
set -euo pipefail

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/crewpool/$1
shift
if ! grep -qsxF -- "$*" "$prefix/.complete"; then
  echo "Installing from conda-forge into $prefix: $*" >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "$@" >&2
  echo "$*" >"$prefix/.complete"
fi
echo "$prefix"
