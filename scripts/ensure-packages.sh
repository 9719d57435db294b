#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. Elsewhere it only names them.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "crewpool needs your system's equivalents of these Debian packages: $*" >&2
  exit 0
fi

missing=()
for package in "$@"; do
  status=$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null || true)
  [ "$status" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing missing packages with apt-get: ${missing[*]}"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

# Waits up to ten minutes for another apt or dpkg. apt's own DPkg::Lock::Timeout does not cover
# the locks on the lists and the downloads.
apt_get() {
  local errors deadline=$((SECONDS + 600)) told=
  until { errors=$("${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive \
    apt-get -qq "$@" 2>&1 >&3); } 3>&1; do
    if [[ $errors != *"Could not get lock"* ]] || ((SECONDS > deadline)); then
      echo "$errors" >&2
      return 1
    fi
    [ -n "$told" ] || echo "Waiting for another package manager to finish"
    told=yes
    sleep 2
  done
  [ -z "$errors" ] || echo "$errors" >&2
}
apt_get update
apt_get install -y --no-install-recommends "${missing[@]}"

# Debian starts this one as a system service, open to the network. The tests start their own.
if [[ " ${missing[*]} " == *" prometheus "* && -d /run/systemd/system ]]; then
  "${as_root[@]}" systemctl disable --now prometheus
fi
