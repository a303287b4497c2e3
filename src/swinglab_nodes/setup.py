"""The colcon build of the nodes."""

from setuptools import find_packages, setup

PACKAGE = "swinglab_nodes"
EXECUTABLES = {
    "snakeboard_simulator": "snakeboard.simulator",
    "snakeboard_gait_generator": "snakeboard.gait_generator",
    "snakeboard_motion_planner": "snakeboard.motion_planner",
    "snakeboard_picaxe_bridge": "snakeboard.picaxe_bridge",
    "tail_simulator": "tail.simulator",
    "tail_controller_search": "tail.controller_search",
    "batter_state_machine": "batter.state_machine",
    "batter_simulator": "batter.simulator",
    "batter_arduino_bridge": "batter.arduino_bridge",
    "batter_emulator": "batter.emulator",
    "batter_target_detector": "batter.target_detector",
    "batter_ball_tracker": "batter.ball_tracker",
    "batter_camera": "batter.camera",
    "batter_simulated_camera": "batter.simulated_camera",
    "batter_operator_link": "batter.operator_link",
    "dashboard": "dashboard.node",
    "demo": "demo",
    "describe": "describe",
    "network": "launching.network",
    "operate": "operate",
    "recorder": "recorder",
    "rviz_view": "rviz_view",
}

setup(
    name=PACKAGE,
    version="0.1.0",
    packages=find_packages(include=[f"{PACKAGE}*"]),
    package_data={"": ["py.typed", "*.html", "*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml", f"{PACKAGE}/base/loopback_udp.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"{name} = {PACKAGE}.{module}:main" for name, module in EXECUTABLES.items()
        ]
    },
    zip_safe=False,
)
