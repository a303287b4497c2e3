# A hall of 11.5 m by 10 m with a shelf to patrol round, in map_server's format.
image: hall.png
resolution: 0.05
origin: [-1.5, -3.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
