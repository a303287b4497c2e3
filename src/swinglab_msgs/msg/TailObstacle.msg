# A solid thing beside the tail, in the frame `plane`.

string kind  # branch, box or floor
geometry_msgs/Point position  # m, of its centre, or of a point on the floor
float64 radius                # m, of a branch; 0 means 0.05
geometry_msgs/Vector3 axis    # a branch's direction; zero means z
geometry_msgs/Vector3 size    # m, a box's edges; a z of 0 means 100 m
float64 mass                  # kg if it is free, or 0 if it is fixed
float64 rim                   # m, the radius of discs at a branch's ends, on which it stands
bool weightless               # whether it floats although it is free
