from setuptools import setup

PACKAGE = "swinglab_example"

setup(
    name=PACKAGE,
    version="0.1.0",
    packages=[PACKAGE],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/config", ["config/snakeboard.yaml", "config/tail.yaml"]),
        (f"share/{PACKAGE}/launch", ["launch/playground.launch.xml"]),
        (f"share/{PACKAGE}/urdf", ["urdf/monkey.urdf.xacro"]),
    ],
    entry_points={
        "console_scripts": [
            f"{name} = {PACKAGE}.{name}:main" for name in ("board", "play", "policy")
        ]
    },
)
