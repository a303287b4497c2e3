# A node's sign of life, four times a second and at each change.
# DDS itself takes 20 s to notice a killed node.

string node      # its name, without the namespace
string process   # host:pid, which tells two nodes of one name apart
string[] serves  # the full names of its services, and of its actions' services
bool leaving     # true in the last message of a node that exits in good order

# The node's copy of the robot's stop. Of several copies, that with the highest count is true.
uint32 stop_count   # how many stops and resumes there have been; odd while it is stopped
string stop_reason

# Its arbiter, if it commands the robot.
string state      # idle, running, braking or stopped
bool recovering   # whether it still refuses motion after a stall
string commander  # what is in charge, if anything; when stopped, what is still braking
uint8 error_code  # how the last commander's motion ended: see ErrorCode
string message

uint32 starts       # how many commanders it has put in charge
string ended        # the last commander that ended with nothing in its place, if any
uint8 verdict_code  # what that was told, including why it had to brake: see ErrorCode
string verdict
