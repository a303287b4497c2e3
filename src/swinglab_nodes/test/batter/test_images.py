"""Image conversion, against bytes in each encoding's own order."""

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from swinglab import InputError
from swinglab_nodes.batter.messages.images import image_from, image_message

# Two pixels of orange (red 200, green 100, blue 50); Y, U and V are BT.601's.
Y, U, V = 123, 91, 175
ORANGE = {
    "bgr8": [50, 100, 200] * 2,
    "rgb8": [200, 100, 50] * 2,
    "bgra8": [50, 100, 200, 255] * 2,
    "rgba8": [200, 100, 50, 255] * 2,
    "8UC3": [50, 100, 200] * 2,
    "8UC4": [50, 100, 200, 255] * 2,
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


@pytest.mark.parametrize(("encoding", "chroma"), [("nv21", [V, U]), ("nv12", [U, V])])
def test_colour_in_a_second_plane(encoding, chroma):
    data = bytes([Y, Y, Y, Y, 7] * 4 + [*chroma, *chroma, 7] * 2)
    image = image_from(Image(height=4, width=4, encoding=encoding, step=5, data=data))
    assert image.shape == (4, 4, 3)
    assert np.abs(image - np.array([50, 100, 200])).max() <= 2


@pytest.mark.parametrize(("bits", "scale"), [(8, 1), (16, 257)])
@pytest.mark.parametrize("mosaic", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_mosaic_is_named_by_its_corner(mosaic, bits, scale):
    corner = np.reshape([{"r": 200, "g": 100, "b": 50}[name] for name in mosaic], (2, 2))
    data = (scale * np.tile(corner, (3, 3))).astype(f"<u{bits // 8}").tobytes()
    encoding = f"bayer_{mosaic}{bits}"
    image = image_from(Image(height=6, width=6, encoding=encoding, step=len(data) // 6, data=data))
    assert image[2:4, 2:4].tolist() == [[[50, 100, 200]] * 2] * 2


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_mono16_fills_eight_bits(bits, order):
    row = (np.array([0, 0.2, 0.8]) * (2**bits - 1)).round().astype(f"{order}u2").tobytes() + b"\7"
    fields = {"encoding": "mono16", "step": 7, "is_bigendian": int(order == ">")}
    assert (
        image_from(Image(height=2, width=3, data=row * 2, **fields)).tolist() == [[0, 51, 204]] * 2
    )


@pytest.mark.parametrize("encoding", ["mono8", "8UC1"])
def test_one_channel_stays_grey(encoding):
    message = Image(height=2, width=2, encoding=encoding, step=3, data=bytes([1, 2, 0, 3, 4, 0]))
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
        ({"encoding": "nv21", "height": 1}, "even height"),
        ({"encoding": "nv21"}, "cannot have 12 bytes"),
    ],
)
def test_a_malformed_image_is_refused(fields, cause):
    good = {"height": 2, "width": 2, "encoding": "bgr8", "step": 6, "data": bytes(12)}
    with pytest.raises(InputError, match=cause):
        image_from(Image(**good | fields))


@pytest.mark.parametrize(
    ("form", "suffix"), [("jpeg", ".jpg"), ("rgb8; jpeg compressed bgr8", ".jpg"), ("png", ".png")]
)
def test_a_compressed_image_gives_bgr_whatever_it_was_made_from(form, suffix):
    orange = np.full((48, 64, 3), ORANGE["bgr8"][:3], np.uint8)
    data = cv2.imencode(suffix, orange)[1].tobytes()
    image = image_from(CompressedImage(format=form, data=data))
    assert np.abs(image - orange.astype(int)).max() <= 2
    for bad, words in ((b"", "not an image"), (data[:40], "cut short")):
        with pytest.raises(InputError, match=words):
            image_from(CompressedImage(format=form, data=bad))
    with pytest.raises(InputError, match="has depths"):
        image_from(CompressedImage(format="16UC1; compressedDepth png", data=data))
