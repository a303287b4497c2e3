"""The small launch runner, against what `ros2 launch` does with the same files."""

import os
import signal
import sys

import pytest

from swinglab_nodes.launching.graph import Graph
from workspace.launcher.description import Description
from workspace.launcher.substitutions import Expander, LaunchError

NODE = '<node pkg="swinglab_nodes" exec="snakeboard_simulator" name="n" {}>{}</node>'


@pytest.fixture
def write(tmp_path):
    def write(body, name="main"):
        file = tmp_path / f"{name}.launch.xml"
        file.write_text(f"<launch>{body}</launch>")
        return file

    return write


def commands(file, **arguments):
    return [program.command for program in Description(file, arguments).programs]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a $(var x)/b", "a one two/b"),
        ("$(equals $(var x) 'one two')", "true"),
        ("$(equals '$(var empty)' '')", "true"),
        ("$(equals 1.0 1.00) $(equals True 1) $(equals a A)", "true true false"),
        ("$(var x other) $(var y other)", "one two other"),
        ("$(and $(not false) 0)", "false"),
        ("$(command 'printf %s \"$(var x)\"')", "one two"),
        (r"\$(var x)", "$(var x)"),
    ],
)
def test_substitutions(source, expected):
    assert Expander({"x": "one two", "empty": ""}).text(source) == expected


def test_a_substitution_stays_one_word(write):
    assert commands(write("<executable cmd=\"echo -$(var x) 'a b'\"/>"), x="1 2") == [
        ["echo", "-1 2", "a b"]
    ]


def test_an_include_leaks_its_arguments_unless_grouped(write):
    inner = write('<arg name="x" default="own"/><executable cmd="echo $(var x)"/>', "inner")
    given, bare = (
        f'<include file="{inner}">{arg}</include>' for arg in ('<arg name="x" value="set"/>', "")
    )
    assert [word for _, word in commands(write(given + bare))] == ["set", "set"]
    assert [word for _, word in commands(write(f"<group>{given}</group>{bare}"))] == ["set", "own"]


def test_the_environment_reaches_commands_and_programs_and_ends_with_its_group(write):
    set_to = '<set_env name="A" value="{}"/>'.format
    run = "<executable cmd=\"echo $(command 'env')\"/>"
    file = write(
        f'{set_to(1)}<group>{set_to(2)}{run}</group>{run}<group scoped="false">{set_to(3)}</group>'
        f'{run}<unset_env name="A"/>{run}'
    )
    programs = Description(file, {}).programs
    assert [each.environment.get("A") for each in programs] == ["2", "1", "3", None]
    assert "A=2" in programs[0].command[1].splitlines()


def test_namespaces_nest_and_end_with_their_group(write):
    push = '<push_ros_namespace namespace="{}"/>'.format
    node = NODE.format("", '<remap from="odom" to="/o"/>')
    file = write(f"{push('a')}<group>{push('b')}{node}{push('/c')}{node}</group>{node}")
    assert [command[1:] for command in commands(file)] == [
        ["--ros-args", "-r", "__node:=n", "-r", f"__ns:={namespace}", "-r", "odom:=/o"]
        for namespace in ("/a/b", "/c", "/a")
    ]


def test_parameters_are_typed_as_yaml_unless_told(write):
    cases = {"a": 'value="1"', "b": 'value="1" type="str"', "c": 'value="1" type="float"'}
    params = "".join(f'<param name="{name}" {rest}/>' for name, rest in cases.items())
    [node] = Description(write(NODE.format("", params)), {}).programs
    assert [repr(value) for value in node.parameters.values()] == ["1", "'1'", "1.0"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<timer period="1"/>', "<timer> is not supported"),
        ('<group if="false"><executable cmd="a" on_exit="shutdown"/></group>', "on_exit"),
        ('<let name="a" value="$(env HOME)"/>', r"\$\(env\) with 1 arguments is not supported"),
        ('<let name="a" value="$(var b"/>', "not closed"),
        ("<let name='a' value=\"$(command 'echo &quot;')\"/>", "No closing quotation"),
        ('<arg name="a"/>', "'a' is required"),
        ('<arg name="a" default="z"><choice value="y"/></arg>', "a is 'z', but must be one of y"),
        ('<group if="maybe"/>', "neither true nor false"),
        ('<push_ros_namespace namespace="a-b"/>', "not a valid namespace"),
        ('<node pkg="no_such" exec="a" name="a"/>', "package 'no_such' was not found"),
        (NODE.format("", '<param name="p" type="float" value="x"/>'), "not a float"),
        ("<let name='a' value='$(command \"ls /no/such\")'/>", "/no/such"),
    ],
)
def test_everything_else_is_an_error(write, body, message):
    with pytest.raises(LaunchError, match=message):
        Description(write(body), {})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_respawns_and_then_stops_its_children_gently(write, tmp_path, number):
    script = tmp_path / "child.py"
    script.write_text(
        "import signal\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
        "print('up')\n"
        "signal.sigwait([signal.SIGINT])\n"
        "print('motors off')\n"
    )
    file = write(f'<executable name="child" cmd="{sys.executable} {script}" respawn="true"/>')
    with Graph() as graph:
        launch = graph.start(sys.executable, "-m", "workspace.launcher", file)
        launch.wait_for("] up")
        os.kill(launch.pids["child"], signal.SIGKILL)
        launch.wait_for("] up", count=2)
        os.kill(launch.pid, number)
        assert launch.wait() == 0
    assert launch.deaths == [("child", -9)]
    assert launch.output.count("motors off") == 1
