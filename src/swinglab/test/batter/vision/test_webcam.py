"""A webcam's stamps, rate and exposure lock, on a model of a V4L2 device."""

import cv2
import numpy as np
import pytest

from swinglab.batter.vision.camera.settings import CameraSettings
from swinglab.batter.vision.camera.webcam import Webcam

START, DELAY = 1000.0, 0.04


class Device:
    """Eight seconds of frames. Once locked, it drifts to a stored brightness, after a delay."""

    def __init__(self, rate=30.0, stored=120, clock_offset=0.0, flicker=0):
        self.stored, self.clock_offset, self.flicker = stored, clock_offset, flicker
        count = round(8 * rate)
        jitter = np.random.default_rng(0).uniform(-0.004, 0.004, count)
        self.times = (START + np.arange(count) / rate + jitter).tolist()
        self.index, self.level, self.locked_for, self.modes = -1, 120.0, 0, []

    def now(self):
        return self.times[max(self.index, 0)] + DELAY

    def read(self):
        if self.index + 1 == len(self.times):
            return False, None
        self.index += 1
        self.locked_for += self.modes[-1:] == [1]
        if self.locked_for > 12:
            self.level += np.clip(self.stored - self.level, -3, 3)
        return True, np.full((8, 8, 3), self.level + self.flicker * (self.index % 2), np.uint8)

    def get(self, name):
        stamp = 1000 * (self.times[self.index] + self.clock_offset)
        return {cv2.CAP_PROP_POS_MSEC: stamp, cv2.CAP_PROP_FPS: 30.0}[name]

    def set(self, name, value):
        if name == cv2.CAP_PROP_AUTO_EXPOSURE:
            self.modes.append(value)
        return name != cv2.CAP_PROP_AUTO_WB


def watch(device, **settings):
    webcam = Webcam(device, CameraSettings(**settings), device.now)
    return webcam, list(webcam.frames(lambda: False))


@pytest.mark.parametrize("rate", [29.5, 30, 30.5, 15])
def test_tracking_keeps_every_frame_once_with_its_time_of_capture(rate):
    device = Device(rate)
    _, frames = watch(device, tracking=True, lock=False)
    assert [frame.time for frame in frames] == pytest.approx(device.times, abs=1e-6)
    assert device.modes == []


@pytest.mark.parametrize("wanted", [1, 10, 20])
def test_a_lower_rate_is_kept(wanted):
    _, frames = watch(Device(), frame_rate=wanted, lock=False)
    assert len(frames) == pytest.approx(8 * wanted, abs=1)
    assert np.diff([frame.time for frame in frames]).max() < 1 / wanted + 0.03


@pytest.mark.parametrize("offset", [-START, 1.7e9])
def test_a_stamp_from_another_clock_gives_way_to_the_time_of_arrival(offset):
    device = Device(clock_offset=offset)
    _, frames = watch(device, tracking=True, lock=False)
    assert [frame.time - DELAY for frame in frames] == pytest.approx(device.times, abs=1e-6)


@pytest.mark.parametrize(("stored", "warned"), [(120, False), (141, False), (30, True)])
def test_no_frame_comes_until_the_lock_has_settled(stored, warned):
    device = Device(stored=stored)
    webcam, frames = watch(device)
    assert {frame.image.mean() for frame in frames} == {stored}
    assert 2 < frames[0].time - START < 4.1
    assert webcam.locked == ("exposure",)
    assert ("from 120 to 30" in webcam.warning) if warned else not webcam.warning
    assert device.modes == [3, 1, 3]  # and so it is left automatic


def test_flickering_light_delays_the_first_frame_only_so_long():
    _, frames = watch(Device(flicker=20))
    assert frames[0].time - START == pytest.approx(6, abs=0.3)
