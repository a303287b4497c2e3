# A job for the tail. As the simulator's scene, it is what stands around the tail.

string kind  # reach, strike, wrap, suspend, pose, release or carry; empty for no task

# For reach and strike the target, and otherwise the centre of the branch or of the object's handle.
# They are in the frame `plane`: the base is at the origin, x is forward and y is up.
float64 x  # m
float64 y  # m
float64 branch_radius  # m, of a branch or a handle; 0 means the task's default

# For pose: either joint angles or a preset (rest, grip or hang).
float64[] angles  # rad
string preset
float64 angle_tolerance  # rad; 0 means the search method's default
float64 rate_tolerance   # rad/s; likewise

# For a spatial tail.
float64 z  # m, out of the plane
geometry_msgs/Vector3 axis  # the branch's direction; zero means level and square to the base

# Each of these that is 0 keeps the task's default, which `scaled` sizes to the tail.
bool scaled
float64 tolerance     # m: of the tip, or of the branch's shift
float64 speed         # m/s, of a strike
float64 torque_share  # of a strike
float64 pull          # N, on a wrapped branch
float64 body_mass     # kg, to suspend
float64 ready_time    # s, by when the tip is there or the branch is wound
float64 duration      # s

TailObstacle[] obstacles  # what else stands around the tail

# For carry.
geometry_msgs/Point place  # m, where the object's centre is to end
float64 object_mass        # kg; 0 means the task's default
float64 rim                # m, the radius of the discs on which the object stands; likewise

# For a search: the TF frame of x, y, z, axis and place, such as map. Empty means `plane`.
string frame
