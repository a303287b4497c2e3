"""Photos as cameras and phones write them."""

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import pytest

from swinglab import InputError
from swinglab.batter.vision.photos import read_photo


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_deep_png_fills_eight_bits(tmp_path, bits):
    levels = np.random.default_rng(0).integers(0, 200, (40, 50, 3))
    cv2.imwrite(str(tmp_path / "deep.png"), np.uint16(levels / 255 * (2**bits - 1)))
    assert np.array_equal(read_photo(tmp_path / "deep.png"), levels)


@pytest.mark.parametrize(("width", "upright"), [(400, (400, 160)), (8000, (4000, 80))])
def test_a_phones_photo_is_turned_upright_and_made_to_fit(tmp_path, width, upright):
    on_its_side = PIL.Image.new("RGB", (width, 160))
    on_its_side.paste((255, 0, 0), (0, 0, width // 2, 160))
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6  # the left is the top
    on_its_side.save(tmp_path / "phone.jpg", exif=exif)
    photo = read_photo(tmp_path / "phone.jpg")
    assert photo.shape[:2] == upright
    assert photo[[0, -1], 0] == pytest.approx(np.array([[0, 0, 255], [0, 0, 0]]), abs=3)


def test_heic_is_named(tmp_path):
    (tmp_path / "phone.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    with pytest.raises(InputError, match=r"HEIC photo.*export it as JPEG"):
        read_photo(tmp_path / "phone.jpg")
