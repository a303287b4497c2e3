"""What the dashboard's pages decide, without ROS or a browser."""
