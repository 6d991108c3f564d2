"""A stand-in for FFmpeg's avfoundation device, with the rules and messages of avfoundation.m."""

import errno
from types import SimpleNamespace

import av
import av.logging
import pytest

from lbf import InputError
from lbf.formats import cameras

CAMERAS = [
    [(1280, 720, 30.000030)],
    [(640, 480, 25), (1280, 720, 25), (1920, 1080, 5)],
    [(1920, 1080, 59.940060), (1920, 1080, 29.970030)],
]


def log(*lines):
    for line in lines:
        av.logging.log(av.logging.INFO, "avfoundation", f"{line}\n")


def avfoundation(device, format, options):
    if "list_devices" in options:
        log("AVFoundation video devices:", *(f"[{n}] Camera" for n in range(len(CAMERAS))))
        log(f"[{len(CAMERAS)}] Capture screen 0", "AVFoundation audio devices:", "[0] Microphone")
    else:
        modes = CAMERAS[int(device.partition(":")[0])]
        for width, height, fps in modes:
            size = f"{width}x{height}"
            fits = options.get("video_size", size) == size
            if fits and abs(float(options["framerate"]) - fps) < 0.01:
                return width, height, fps
        log("Supported modes:", *(f"  {w}x{h}@[1.000000 {fps:f}]fps" for w, h, fps in modes))
    raise av.FFmpegError(errno.EIO, "Input/output error")


@pytest.fixture(autouse=True)
def _on_a_mac(monkeypatch):
    monkeypatch.setattr(cameras, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(av, "open", avfoundation)


@pytest.mark.parametrize(("number", "mode"), [(0, 0), (1, 1), (2, 1)])
def test_a_camera_opens_at_its_own_rate(number, mode):
    assert cameras.open_camera(number) == CAMERAS[number][mode]


@pytest.mark.parametrize("number", [-1, 3, 4])
def test_a_number_past_the_cameras_is_not_the_screen(number):
    with pytest.raises(InputError, match="no such camera; they run from 0 to 2"):
        cameras.open_camera(number)
