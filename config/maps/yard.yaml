# A yard of 10 m by 6 m with two walls to ride round, in map_server's format.
image: yard.png
resolution: 0.05
origin: [-1.5, -1.5, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
