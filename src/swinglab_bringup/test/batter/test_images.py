"""Image conversion, through cv_bridge where that is installed and through NumPy elsewhere."""

import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from swinglab import InputError
from swinglab_nodes.batter.images import image_from, image_message

# Two pixels of orange (red 200, green 100, blue 50); Y, U and V are BT.601's.
Y, U, V = 123, 91, 175
ORANGE = {
    "bgr8": [50, 100, 200] * 2,
    "rgb8": [200, 100, 50] * 2,
    "bgra8": [50, 100, 200, 255] * 2,
    "rgba8": [200, 100, 50, 255] * 2,
    "yuv422": [U, Y, V, Y],
    "uyvy": [U, Y, V, Y],
    "yuv422_yuy2": [Y, U, Y, V],
    "yuyv": [Y, U, Y, V],
}


@pytest.mark.parametrize("padding", [0, 1, 8])
@pytest.mark.parametrize("encoding", ORANGE)
def test_every_colour_encoding_gives_bgr(encoding, padding):
    row = bytes(ORANGE[encoding] * 2 + [7] * padding)
    image = image_from(Image(height=3, width=4, encoding=encoding, step=len(row), data=row * 3))
    assert image.shape == (3, 4, 3)
    assert np.abs(image - np.array([50, 100, 200])).max() <= 2


def test_mono8_stays_grey():
    message = Image(height=2, width=2, encoding="mono8", step=3, data=bytes([1, 2, 0, 3, 4, 0]))
    assert image_from(message).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_round_trip(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)[:, ::-1]
    message = image_message(image, Header(frame_id="camera"))
    assert message.header.frame_id == "camera"
    assert np.array_equal(image_from(message), image)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"encoding": "16UC1"}, "must be one of mono8, bgr8"),
        ({"data": bytes(11)}, "cannot have 11 bytes"),
        ({"step": 5}, "in rows of 5"),
        ({"height": 0}, "2x0"),
        ({"encoding": "yuyv", "width": 3}, "even width"),
    ],
)
def test_a_malformed_image_is_refused(fields, cause):
    good = {"height": 2, "width": 2, "encoding": "bgr8", "step": 6, "data": bytes(12)}
    with pytest.raises(InputError, match=cause):
        image_from(Image(**good | fields))
