# The simulator's verdict on the first trajectory after `set_scene` or `reset`.

builtin_interfaces/Time stamp  # when the task's time was up
TailTask task
bool success
string message  # each criterion with its value and limit
string[] names  # the criteria
float64[] values
