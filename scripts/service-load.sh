#!/usr/bin/env bash
# Overloads its own copy of the example service with wrk, resizes it halfway, and checks the result.
#   scripts/service-load.sh [SECONDS]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

seconds=${1:-60}
if ! [[ $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 [SECONDS]" >&2
  exit 2
fi

"$root/scripts/ensure-packages.sh" python3 wrk
"$root/scripts/service.sh" --build-only
exec python3 -B "$root/tests/service/load.py" \
  "$root/build/service/examples/service/crewpool_service" "$seconds"
