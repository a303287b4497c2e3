"""Every module with a `main` is an executable: `tail/simulator.py` is `tail_simulator`."""

from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "swinglab_nodes"
SOURCE = Path(__file__).resolve().parent / PACKAGE


def executables() -> list[str]:
    entries = []
    for file in sorted(SOURCE.rglob("*.py")):
        if "\ndef main(" in file.read_text(encoding="utf-8"):
            parts = file.relative_to(SOURCE).with_suffix("").parts
            name = "_".join(parts).removesuffix("_node")
            entries.append(f"{name} = {PACKAGE}.{'.'.join(parts)}:main")
    return entries


setup(
    name=PACKAGE,
    version="0.1.0",
    packages=find_packages(include=[f"{PACKAGE}*"]),
    package_data={PACKAGE: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": executables()},
    zip_safe=False,
)
