"""`pip install` gives a command that needs neither ROS nor the checkout, on Jazzy's libraries."""

import json
import shutil
import subprocess
import sys
import venv

import pytest

from workspace.layout import REQUIREMENTS, ROOT


def installed_files(folder):
    return {
        file.relative_to(folder): file.read_bytes()
        for file in folder.rglob("*.py*")
        if file.suffix in (".py", ".pyi")
    }


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_wheel_and_a_git_url_give_the_same_working_command(tmp_path, clone, read_only, bare):
    source, home = clone(tmp_path / "source"), tmp_path / "venv"
    venv.create(home, symlinks=True)
    site = home / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    pip = sys.executable, "-m", "pip", "--python", home / "bin/python"

    def run(*words, **options):
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pip_install(*words):
        run(*pip, "install", "--no-compile", *words)

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    (wheel,) = tmp_path.glob("swinglab-*.whl")
    # Jazzy's versions have no wheels for later Pythons.
    jazzy = ["-c", REQUIREMENTS / "jazzy.txt"] if sys.version_info < (3, 12) else []
    # uv links the dependencies from its cache, where pip would unpack each of them again.
    run("uv", "pip", "install", "--python", home / "bin/python", *jazzy, wheel)
    pip_install("--force-reinstall", "--no-deps", f"git+{source.as_uri()}")
    from_git = installed_files(site / "swinglab")
    pip_install("--force-reinstall", "--no-deps", wheel)
    run(*pip, "check", env=bare)
    assert installed_files(site / "swinglab") == from_git
    assert from_git == installed_files(source / "src/swinglab/swinglab")
    shutil.rmtree(source)
    command = [*read_only(site / "swinglab"), home / "bin/swinglab"]

    def swinglab(line):
        return json.loads(run(*command, *line.split(), "--json", env=bare))

    assert swinglab("export tail --format urdf --out tail.urdf")["success"]
    gait = "--amplitude 0.3,-0.3,0.7 --frequency 1,1,1 --duration 10"
    assert swinglab(f"snakeboard simulate {gait} --plot ride.png")["final"]["x"] != 0
    assert (tmp_path / "ride.png").stat().st_size > 1000
    maps = f"--map {ROOT}/config/maps/yard.yaml"
    assert not swinglab(f"snakeboard plan --goal 0.5,1,1 {maps} --plot map.png")["warnings"]
    plan = swinglab("snakeboard plan --distance 30 --duration 100")
    assert plan["final"]["x"] == pytest.approx(30, abs=0.01)
    assert swinglab("tail search reach --target 0.6,-0.8")["success"]
    assert swinglab("batter trial --shots 4 --calibration-shots 6")["within_10cm"] >= 0.5
