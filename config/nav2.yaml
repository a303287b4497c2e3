# Nav2 Jazzy's parameters for the default snakeboard. docs/snakeboard/nav2.md gives the reasons,
# and says what to change for another board. To do so, name a copy in nav2_file:=.
/**/lifecycle_manager:
  ros__parameters:
    autostart: true
    node_names: [map_server, amcl, planner_server, controller_server, behavior_server,
                 velocity_smoother, collision_monitor, bt_navigator]

/**/amcl:
  ros__parameters:
    set_initial_pose: true
    # The board weaves sideways as well as forwards.
    robot_model_type: nav2_amcl::OmniMotionModel
    alpha1: 0.02
    alpha2: 0.02
    alpha3: 0.02
    alpha4: 0.02
    alpha5: 0.02
    max_beams: 120
    laser_max_range: 12.0

/**/bt_navigator:
  ros__parameters:
    # In ms. A small computer needs longer than the usual 20 to answer a goal.
    default_server_timeout: 500
    bt_loop_duration: 50
    error_code_names: [compute_path_error_code, follow_path_error_code]

/**/planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      # A goal that is blocked fails, and is not moved to somewhere near it.
      tolerance: 0.0

/**/controller_server:
  ros__parameters:
    controller_frequency: 10.0
    failure_tolerance: 3.0
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    controller_plugins: [FollowPath]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
      required_movement_radius: 0.5
      movement_time_allowance: 20.0
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.15
      yaw_goal_tolerance: 0.15
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.5
      lookahead_dist: 1.2
      approach_velocity_scaling_dist: 1.2
      min_approach_linear_velocity: 0.1
      use_regulated_linear_velocity_scaling: true
      use_cost_regulated_linear_velocity_scaling: false
      rotate_to_heading_min_angle: 1.3
      rotate_to_heading_angular_vel: 0.4
      max_angular_accel: 100.0
      use_collision_detection: false
      transform_tolerance: 0.5

/**/behavior_server:
  ros__parameters:
    behavior_plugins: [spin, backup, drive_on_heading, wait]
    spin:
      plugin: nav2_behaviors::Spin
    backup:
      plugin: nav2_behaviors::BackUp
    drive_on_heading:
      plugin: nav2_behaviors::DriveOnHeading
    wait:
      plugin: nav2_behaviors::Wait
    max_rotational_vel: 0.4
    min_rotational_vel: 0.2
    transform_tolerance: 0.5

/**/velocity_smoother:
  ros__parameters:
    max_velocity: [0.8, 0.0, 0.6]
    min_velocity: [-0.8, 0.0, -0.6]

/**/collision_monitor:
  ros__parameters:
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.5
    polygons: [FootprintApproach]
    FootprintApproach:
      type: polygon
      action_type: approach
      footprint_topic: local_costmap/published_footprint
      time_before_collision: 1.5
      min_points: 6
    observation_sources: [scan]
    scan: {type: scan, topic: scan}

/**/local_costmap:
  ros__parameters:
    global_frame: odom
    rolling_window: true
    width: 6
    height: 6
    resolution: 0.05
    robot_radius: 0.5
    update_frequency: 5.0
    publish_frequency: 1.0
    transform_tolerance: 0.5
    plugins: [obstacle_layer, inflation_layer]
    obstacle_layer:
      plugin: nav2_costmap_2d::ObstacleLayer
      observation_sources: scan
      scan:
        topic: /scan
        data_type: LaserScan
        marking: true
        clearing: true
        inf_is_valid: true
        max_obstacle_height: 2.0
        obstacle_max_range: 4.0
        raytrace_max_range: 5.0
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 0.8

/**/global_costmap:
  ros__parameters:
    global_frame: map
    robot_radius: 0.65
    track_unknown_space: true
    update_frequency: 1.0
    publish_frequency: 0.5
    transform_tolerance: 0.5
    plugins: [static_layer, obstacle_layer, inflation_layer]
    static_layer:
      plugin: nav2_costmap_2d::StaticLayer
      map_topic: /map
    obstacle_layer:
      plugin: nav2_costmap_2d::ObstacleLayer
      observation_sources: scan
      scan:
        topic: /scan
        data_type: LaserScan
        marking: true
        clearing: true
        inf_is_valid: true
        max_obstacle_height: 2.0
        obstacle_max_range: 4.0
        raytrace_max_range: 5.0
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 1.8
      cost_scaling_factor: 1.5
