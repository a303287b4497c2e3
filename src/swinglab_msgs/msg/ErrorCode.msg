# The values of `error_code` in every swinglab result and response. `message` gives the cause.

uint8 SUCCESS=0
uint8 INVALID=1      # the request is malformed, or past a stated limit
uint8 INFEASIBLE=2   # the robot cannot do it
uint8 CANCELLED=3    # the client cancelled it, or the robot was told to stop
uint8 REPLACED=4     # a newer command took over
uint8 UNAVAILABLE=5  # a node or topic that it needs is missing or silent, or the node shut down
uint8 FAILED=6       # it was started, but did not succeed
