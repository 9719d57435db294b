#!/bin/sh
# Runs an aarch64 program. A death test starts its own argv[0] again, which the host could not run,
# so the program is told that it is this script.
case ${1:--} in
  -*) ;;
  *) export EMULATED_PROGRAM="$1"; shift ;;
esac
exec qemu-aarch64 -0 "$0" "$EMULATED_PROGRAM" "$@"
