"""The colcon build of the library. pip uses the pyproject.toml at the root instead."""

from setuptools import find_packages, setup

setup(
    name="swinglab",
    version="0.1.0",
    packages=find_packages(include=["swinglab*"]),
    package_data={"": ["py.typed", "*.pyi", "urdf/*.xacro"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/swinglab"]),
        ("share/swinglab", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["swinglab = swinglab.cli:main"]},
    zip_safe=False,
)
