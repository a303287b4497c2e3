"""ROS images to and from OpenCV's."""

import array

from sensor_msgs import msg
from std_msgs.msg import Header

from swinglab.batter.vision.camera.encodings import image_from as image_from
from swinglab.batter.vision.detection import Image


def image_message(image: Image, header: Header) -> msg.Image:
    """A bgr8 message, or mono8 from a grey image."""
    rows, columns = image.shape[:2]
    data = array.array("B", image.tobytes())  # any other type is checked byte by byte
    return msg.Image(
        header=header,
        height=rows,
        width=columns,
        encoding="mono8" if image.ndim == 2 else "bgr8",
        step=len(data) // rows,
        data=data,
    )
