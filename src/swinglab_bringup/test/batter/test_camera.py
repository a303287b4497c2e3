"""The detector behind the real camera node, and behind somebody else's."""

import cv2
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from swinglab.batter.vision.rendering import SimulatedCamera
from swinglab.batter.vision.settings import SimulatedCameraSettings
from swinglab_msgs.msg import Target
from swinglab_nodes.batter.images import image_message
from swinglab_nodes.qos import RELIABLE, SENSOR

SMALL = SimulatedCameraSettings(resolution=(160, 120))


@pytest.fixture(scope="module")
def client(shared_graph):
    shared_graph.node("batter_target_detector")
    return shared_graph.client("batter")


def test_a_video_file_that_comes_late_shows_its_target(shared_graph, client, tmp_path):
    path, draft = tmp_path / "film.avi", tmp_path / "draft.avi"
    node = shared_graph.node("batter_camera", device=path, frame_rate=30)
    health = client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    health.wait(lambda report: "does not exist" in report.status[0].message, 90)
    targets = client.watch(Target, "target", RELIABLE)
    camera = SimulatedCamera(SMALL)
    writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"MJPG"), 30, SMALL.resolution)
    for frame in range(70):
        if frame == 55:
            camera.place_target(0.8, 0.2)
        writer.write(camera.frame())
    writer.release()
    draft.replace(path)
    seen = targets.wait(lambda target: target.status == Target.FOUND, 90)
    assert seen.height == pytest.approx(0.8, abs=0.01)
    assert seen.header.frame_id == "camera"
    assert node.stop() == 0
    assert "image_raw has been silent" in targets.wait(lambda t: t.status == t.NO_IMAGE).message


def test_a_best_effort_camera_with_bad_and_changed_images(client):
    camera = SimulatedCamera(SimulatedCameraSettings(resolution=(200, 150), backdrop=3))
    publisher = client.node.create_publisher(Image, "image_raw", SENSOR)
    targets = client.watch(Target, "target", RELIABLE)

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
