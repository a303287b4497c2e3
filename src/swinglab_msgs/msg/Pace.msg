# Asks a simulator that owns /clock not to outrun the controller.

builtin_interfaces/Time until  # in ROS time; zero lets the clock run free
builtin_interfaces/Time after  # in wall time: counts once a command sent later than this has come
