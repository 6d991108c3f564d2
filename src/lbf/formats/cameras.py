"""Cameras by number, through each system's own FFmpeg device."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import av
import av.logging
from av.container import InputContainer

from lbf.errors import InputError

_USUAL_FPS = 30  # asked for first, since most cameras have it


def open_camera(number: int) -> InputContainer:
    if sys.platform == "darwin":
        return _open_avfoundation(number)
    if sys.platform == "win32":
        names = [d.name for d in av.enumerate_input_devices("dshow") if "video" in d.media_types]
        _check_number(number, len(names))
        return av.open(f"video={names[number]}", format="dshow")
    return av.open(f"/dev/video{number}", format="v4l2")


def _check_number(number: int, cameras: int) -> None:
    if number not in range(cameras):
        known = f"they run from 0 to {cameras - 1}" if cameras else "none was found"
        raise InputError(f"camera {number}: there is no such camera; {known}")


def _open_avfoundation(number: int) -> InputContainer:
    """FFmpeg tells of a Mac's devices and their modes only in its log (see avfoundation.m)."""
    with _logged() as lines, suppress(av.FFmpegError):  # a listing always ends in an error
        av.open("", format="avfoundation", options={"list_devices": "true"})
    # The screens are numbered on from the cameras, and must not be recorded by mistake.
    listing = "\n".join(lines).partition("AVFoundation audio devices:")[0]
    _check_number(number, len(re.findall(r"(?m)^\[\d+\] (?!Capture screen \d)", listing)))

    device = f"{number}:none"
    try:
        with _logged() as lines:
            return av.open(device, format="avfoundation", options={"framerate": str(_USUAL_FPS)})
    except av.FFmpegError:
        # The rate must be within 0.01 of a mode's highest. If it is not, the modes are listed.
        modes = re.findall(r"(\d+)x(\d+)@\[[\d.]+ ([\d.]+)\]fps", "".join(lines))
        if not modes:
            raise
    # The nearest rate, at its largest size.
    width, height, fps = min(
        modes, key=lambda mode: (abs(float(mode[2]) - _USUAL_FPS), -int(mode[0]) * int(mode[1]))
    )
    options = {"framerate": fps, "video_size": f"{width}x{height}"}
    return av.open(device, format="avfoundation", options=options)


@contextmanager
def _logged() -> Iterator[list[str]]:
    """Yield a list that, after the block, holds what FFmpeg logged in it."""
    lines: list[str] = []
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    with av.logging.Capture() as records:
        try:
            yield lines
        finally:
            av.logging.set_level(level)
            lines += [message for _level, _name, message in records]
