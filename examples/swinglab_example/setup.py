from pathlib import Path

from setuptools import setup

PACKAGE = "swinglab_example"


def files(folder: str) -> list[str]:
    return sorted(map(str, Path(folder).iterdir()))


setup(
    name=PACKAGE,
    version="0.1.0",
    packages=[PACKAGE],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/config", files("config")),
        (f"share/{PACKAGE}/launch", files("launch")),
        (f"share/{PACKAGE}/urdf", files("urdf")),
    ],
    entry_points={
        "console_scripts": [
            f"{name} = {PACKAGE}.{name}:main"
            for name in ("board", "deliver", "origin", "play", "policy")
        ]
    },
)
