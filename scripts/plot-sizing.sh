#!/usr/bin/env bash
# Runs examples/sizing, which takes 40 seconds, and draws docs/sizing.png from what it measures.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/ensure-packages.sh gnuplot-nox
cmake --preset demo --log-level=NOTICE
cmake --build build/demo --target crewpool_sizing
build/demo/examples/crewpool_sizing | tee build/demo/sizing.txt

gnuplot <<'PLOT'
set terminal pngcairo size 840,460 font "sans,11"
set output "docs/sizing.png"
set title "Queue wait at 1,000 tasks a second, each blocking for 8 ms on average"
set xlabel "Threads"
set xrange [6.5:20.5]
set xtics 1 nomirror
set logscale y
set yrange [0.001:2000]
set ytics ("1 µs" 0.001, "10 µs" 0.01, "100 µs" 0.1, "1 ms" 1, "10 ms" 10, "100 ms" 100, "1 s" 1000)
set ytics nomirror
set border 3
set grid ytics linetype 1 linecolor "#e4e4e4"
set object rectangle from graph 0,0 to first 8, graph 1 behind fillcolor "#f6e3e0" fillstyle solid noborder
set label "overload" at first 7.25, graph 0.05 center
set style data linespoints
plot "build/demo/sizing.txt" skip 1 using 1:3 title "99th percentile" lw 2 pt 7 lc "#c2571a", \
     "" skip 1 using 1:2 title "median" lw 2 pt 5 lc "#1f6fb2"
PLOT
