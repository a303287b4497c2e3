# A solid thing beside the tail, in the frame `plane`.

string kind  # branch or box
geometry_msgs/Point position  # m, of its centre
float64 radius                # m, of a branch; 0 means 0.05
geometry_msgs/Vector3 axis    # a branch's direction; zero means z
geometry_msgs/Vector3 size    # m, a box's edges; a z of 0 means 100 m
float64 mass                  # kg if it is free to slide, or 0 if it is fixed
