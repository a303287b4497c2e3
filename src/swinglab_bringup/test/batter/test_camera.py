"""The detector behind the real camera node, and behind somebody else's."""

from functools import partial

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, RegionOfInterest
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.simulation.rendering import SimulatedCamera
from swinglab_msgs.msg import Target
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.qos import EVERY, LATCHED, RELIABLE, SENSOR
from swinglab_nodes.base.transforms import matrix
from swinglab_nodes.batter.messages.images import image_message

SMALL = SimulatedCameraSettings(resolution=(160, 120))


def test_a_video_file_that_comes_late_and_then_a_best_effort_camera(graph, tmp_path):
    graph.node("batter_target_detector")
    client = graph.client("batter")
    path, draft = tmp_path / "film.avi", tmp_path / "draft.avi"
    node = graph.node("batter_camera", device=path, frame_rate=30)
    # A reliable camera needs no second subscription. Changing it under way can hang Fast DDS.
    readers = partial(client.node.get_subscriptions_info_by_topic, "/batter/image_raw")
    (reader,) = client.wait_until(readers, "the detector", 90)
    assert reader.qos_profile.reliability == RELIABLE.reliability
    health = client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    health.wait(lambda report: "does not exist" in report.status[0].message, 90)
    targets = client.watch(Target, "target", RELIABLE)
    camera = SimulatedCamera(SMALL)
    writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"MJPG"), 30, SMALL.resolution)
    for number in range(70):
        if number == 55:
            camera.place_target(0.8, 0.2)
        writer.write(camera.frame())
    writer.release()
    draft.replace(path)
    seen = targets.wait(lambda target: target.status == Target.FOUND, 90)
    assert seen.height == pytest.approx(0.8, abs=0.01)
    assert seen.header.frame_id == "camera"
    info = client.watch(CameraInfo, "camera_info").wait()
    assert (info.width, info.height, any(info.k)) == (160, 120, False)
    assert node.stop() == 0
    assert "image_raw has been silent" in targets.wait(lambda t: t.status == t.NO_IMAGE).message

    camera = SimulatedCamera(SimulatedCameraSettings(resolution=(200, 150), backdrop=3))
    publisher = client.node.create_publisher(Image, "image_raw", SENSOR)

    def show(make, status, words=""):
        timer = client.node.create_timer(0.03, lambda: publisher.publish(make()))
        seen = targets.wait(lambda t: t.status == status and words in t.message, 90)
        timer.cancel()
        return seen

    def frame():
        return image_message(camera.frame(), Header())

    client.call(Trigger, "take_reference")
    show(frame, Target.NO_TARGET)
    show(lambda: Image(encoding="bgr8", width=9, height=9), Target.NO_IMAGE, "0 bytes")
    show(lambda: image_message(camera.frame()[:100], Header()), Target.FORMAT_CHANGED, "200x100")
    show(lambda: image_message(camera.frame()[::-1], Header()), Target.CAMERA_MOVED)
    camera.place_target(1.2, 0.2)
    assert show(frame, Target.FOUND).height == pytest.approx(1.2, abs=0.01)
    client.set_parameters("target_detector", {"region": [0, 100, 200, 150]})
    show(frame, Target.NO_TARGET)


def test_a_calibrated_camera_describes_itself_and_its_pose_gives_the_heights(graph, tmp_path):
    """It stands 2 m to the target's side and 1.5 m up, and looks down by 0.3 rad."""
    rig, lens, film = tmp_path / "rig.yaml", tmp_path / "lens.yaml", tmp_path / "film.avi"
    rig.write_text(
        "/**:\n  ros__parameters:\n    rig.target_distance: 3.0\n"
        f"    camera_pose: [3.0, -2.0, 1.5, 0.0, 0.3, {np.pi / 2}]\n"
    )
    lens.write_text(
        "image_width: 320\nimage_height: 240\ndistortion_model: plumb_bob\n"
        "camera_matrix: {data: [300, 0, 159.5, 0, 300, 119.5, 0, 0, 1]}\n"
        "distortion_coefficients: {data: [0, 0, 0, 0, 0]}\n"
    )
    camera = SimulatedCamera(SMALL)
    empty = camera.frame()
    target = cv2.circle(empty.copy(), (80, 90), 8, (255, 0, 255), -1)
    writer = cv2.VideoWriter(str(film), cv2.VideoWriter.fourcc(*"MJPG"), 40, SMALL.resolution)
    for frame in [empty] * 60 + [target] * 20:
        writer.write(frame)
    writer.release()
    height = pytest.approx(1.5 - 2 * np.tan(0.3 + np.arctan((90 - 59.5) / 150)), abs=0.01)

    graph.node("batter_target_detector", params_file=rig)
    client = graph.client("batter")
    targets = client.watch(Target, "target", RELIABLE)
    images = client.node.create_publisher(Image, "image_raw", RELIABLE)

    def show(frame, wanted):
        timer = client.node.create_timer(
            0.03, lambda: images.publish(image_message(frame, Header()))
        )
        seen = targets.wait(wanted, 90)
        timer.cancel()
        return seen

    unheard = show(empty, lambda t: "nothing has been heard on /batter/camera_info" in t.message)
    assert unheard.status == Target.NO_IMAGE
    once = client.node.create_publisher(CameraInfo, "camera_info", LATCHED)
    once.publish(CameraInfo(width=160, height=120))
    assert show(empty, lambda t: "not calibrated" in t.message).status == Target.NO_IMAGE
    binned = CameraInfo(width=640, height=480, binning_x=2, binning_y=2)
    binned.k = [300.0, 0.0, 259.5, 0.0, 300.0, 169.5, 0.0, 0.0, 1.0]
    binned.roi = RegionOfInterest(x_offset=100, y_offset=50, width=320, height=240)
    once.publish(binned)
    show(empty, lambda t: t.status == Target.NO_TARGET)
    assert show(target, lambda t: t.status == Target.FOUND).height == height

    infos = client.watch(CameraInfo, "camera_info", EVERY, keep=1000)
    static = client.watch(TFMessage, "/tf_static", LATCHED)
    options = {"camera_info_file": lens, "tracking": True, "frame_prefix": "left/"}
    graph.node("batter_camera", params_file=rig, device=film, **options)
    optical = "left/camera_optical_frame"
    since = to_seconds(infos.wait(lambda each: each.header.frame_id == optical, 90).header.stamp)
    seen = targets.wait(
        lambda t: (
            (t.status, t.header.frame_id) == (Target.FOUND, optical)
            and to_seconds(t.header.stamp) >= since
        ),
        90,
    )
    assert seen.height == height
    info = client.wait_until(
        lambda: next((each for each in infos.messages if each.header == seen.header), None), "info"
    )
    assert (info.width, info.height, *info.k) == (160, 120, 150, 0, 79.5, 0, 150, 59.5, 0, 0, 1)
    infos.wait(lambda _: len(infos.messages) > 30)
    steps = np.diff([to_seconds(each.header.stamp) for each in infos.messages])
    assert steps[-20:] == pytest.approx(0.025, abs=0.002)
    (mount,) = static.wait().transforms
    assert (mount.header.frame_id, mount.child_frame_id) == ("left/base_link", optical)
    pose = matrix(mount.transform.translation, mount.transform.rotation)
    right, ahead, place = pose[:3, [0, 2, 3]].T
    assert [*right, *ahead, *place] == pytest.approx(
        [1, 0, 0, 0, np.cos(0.3), -np.sin(0.3), 3, -2, 1.5]
    )


@pytest.mark.parametrize(
    ("topic", "transport"),
    [
        ("cam/image/compressed", "auto"),
        ("cam/image", "auto"),
        ("cam/image/compressed", "compressed"),
    ],
)
def test_a_camera_that_sends_compressed_images(graph, topic, transport):
    graph.node("batter_target_detector", "-r", "image_raw:=cam/image", image_transport=transport)
    client, camera = graph.client("batter"), SimulatedCamera(SMALL)
    if transport == "compressed":  # image_transport offers raw images too.
        client.node.create_publisher(Image, "cam/image", SENSOR)
    publisher = client.node.create_publisher(CompressedImage, topic, SENSOR)

    def send():
        data = cv2.imencode(".jpg", camera.frame())[1].tobytes()
        publisher.publish(CompressedImage(format="rgb8; jpeg compressed bgr8", data=data))

    client.node.create_timer(0.03, send)
    targets = client.watch(Target, "target", RELIABLE)
    targets.wait(lambda target: target.status == Target.NO_TARGET, 90)
    camera.place_target(0.8, 0.2)
    seen = targets.wait(lambda target: target.status == Target.FOUND, 90)
    assert seen.height == pytest.approx(0.8, abs=0.01)
