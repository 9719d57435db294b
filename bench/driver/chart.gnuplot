# chart.py defines lowest, highest, hardware and $leads. Its columns are: row, standing, lead, label.
set encoding utf8
set datafile separator "\t"
rows = |$leads|

# It brings its own background, so it reads the same on a dark page.
set terminal svg size 860, 150 + 19 * rows font "sans-serif,13" background "#ffffff" noenhanced
set title "crewpool's lead over the best peer on each row\n" . hardware offset 0, 0.6
set bmargin 5.5
set key at screen 0.5, screen 0 bottom center horizontal samplen 1.5 reverse Left
set lmargin 22
set rmargin 19
set border 0
set tics scale 0

set logscale x
set xrange [lowest:highest]
set xtics ("0.1×" 0.1, "0.25×" 0.25, "0.5×" 0.5, "1×" 1, "2×" 2, "4×" 4, "8×" 8, "16×" 16, \
           "32×" 32, "100×" 100)
set grid xtics linetype 1 linecolor "#e4e4e4"
set yrange [rows - 0.4:-0.6]
set y2range [rows - 0.4:-0.6]
set ytics nomirror
set y2tics
set arrow from 1, graph 0 to 1, graph 1 nohead linecolor "#555555"
set style fill solid border

standings = "ahead level behind"
colours = "#1f6fb2 #9a9a9a #c0281f"
lead(standing) = strcol(2) eq standing ? $3 : NaN

plot for [i = 1:3] $leads using (lead(word(standings, i))):0:(1):3:($0 - 0.36):($0 + 0.36) \
       with boxxyerror linecolor rgb word(colours, i) title word(standings, i), \
     $leads using (1):0:ytic(1) with dots linecolor "#555555" notitle, \
     $leads using (1):0:y2tic(4) axes x1y2 with dots linecolor "#555555" notitle
