# Asks a simulator that owns /clock not to outrun the controller. Both are ROS times.

builtin_interfaces/Time until  # how far the clock may run; zero lets it run free
builtin_interfaces/Time after  # it counts once a command with this stamp, or a later one, has come
