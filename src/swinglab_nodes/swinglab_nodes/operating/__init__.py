"""What an operator does to any robot, from the dashboard or with `operate`."""
