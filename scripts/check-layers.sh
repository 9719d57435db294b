#!/usr/bin/env bash
# Checks that the library's includes follow the layers of docs/architecture.md: a file may include
# its own folder, and those on earlier lines below. Headers outside any folder count as `public`.
set -euo pipefail
cd "$(dirname "$0")/.."

layers='platform
task
future
pool
schedule
flow observe adapt
public
cron prometheus trace'

git grep -nE '^#include ("[a-z]+/|<crewpool/)' -- include src | awk -F: -v layers="$layers" '
  function layer_of(path, parts) {
    sub(/^(src|include\/crewpool|crewpool)\//, "", path)
    return split(path, parts, "/") > 1 ? parts[1] : "public"
  }
  BEGIN {
    for (line = split(layers, lines, "\n"); line > 0; --line)
      for (word = split(lines[line], names, " "); word > 0; --word) rank[names[word]] = line
  }
  {
    split($3, quoted, /["<>]/)
    from = layer_of($1)
    to = layer_of(quoted[2])
    if (from == to || (from in rank && to in rank && rank[to] < rank[from])) next
    print $1 ":" $2 ": " from " may not include " quoted[2]
    failed = 1
  }
  END { exit failed }'
