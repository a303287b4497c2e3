# Feedback that keeps a swing on its path. swinglab/batter/contract.py has the law.

float64 duration     # s for which the path holds; 0 for a swing that is not corrected
float64 quiet        # s for which the current is left alone at first
float64 room         # the most by which a current may be changed, as a share of its limit
float64[12] path     # rad; for each joint, a polynomial in the share of the duration
float64[4] inertia   # A per rad/period^2; for each motor, the current that accelerates each joint
float64[5] gains     # three of the observer and two of the feedback, for a period of 4 ms
