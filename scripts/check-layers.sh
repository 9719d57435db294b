#!/usr/bin/env bash
# Checks that the library's includes follow the layers of docs/architecture.md: a file may include
# its own folder, and those on earlier lines below. Headers outside any folder count as `public`.
# Of another layer's headers under src/, it may include only those that the layer offers.
set -euo pipefail
cd "$(dirname "$0")/.."

layers='platform
task
future
pool
schedule
flow observe adapt
public
cron prometheus trace
durable'

# A star offers every header of a layer but those with a minus.
offered='platform/* -platform/cgroup.hpp -platform/slab_depot.hpp -platform/slab_index.hpp
task/*
future/*
pool/pool.hpp pool/live_histogram.hpp pool/monitor.hpp pool/room_waiter.hpp pool/state_name.hpp
pool/counter.hpp
schedule/clock.hpp schedule/jitter.hpp schedule/timetable.hpp
observe/core_thread.hpp observe/readings.hpp observe/text.hpp'

git grep -nE '^#include ("[a-z]+/|<crewpool/)' -- include src |
  awk -F: -v layers="$layers" -v offered="$offered" '
  function layer_of(path, parts) {
    sub(/^(src|include\/crewpool|crewpool)\//, "", path)
    return split(path, parts, "/") > 1 ? parts[1] : "public"
  }
  BEGIN {
    for (line = split(layers, lines, "\n"); line > 0; --line)
      for (word = split(lines[line], names, " "); word > 0; --word) rank[names[word]] = line
    for (word = split(offered, names, /[ \n]/); word > 0; --word) listed[names[word]] = 1
  }
  {
    split($3, quoted, /["<>]/)
    from = layer_of($1)
    to = layer_of(quoted[2])
    if (from == to) next
    header = quoted[2]
    if (!(from in rank && to in rank && rank[to] < rank[from])) {
      print $1 ":" $2 ": " from " may not include " header
    } else if (header ~ /^crewpool\// || header in listed ||
               ((to "/*") in listed && !(("-" header) in listed))) {
      next
    } else {
      print $1 ":" $2 ": " header " is private to " to
    }
    failed = 1
  }
  END { exit failed }'
