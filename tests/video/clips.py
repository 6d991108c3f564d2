"""Small videos of a white square that moves a pixel a frame over a faint texture."""

from fractions import Fraction

import av
import numpy as np
import pytest

needs_rotation = pytest.mark.skipif(
    not hasattr(av.VideoStream, "set_display_rotation"), reason="this av cannot write a turned clip"
)


def picture(index, width=96, height=64):
    pixels = np.random.default_rng(index).integers(20, 60, (height, width, 1), np.uint8)
    pixels[10:22, 4 + index : 16 + index] = 255
    return pixels.repeat(3, axis=2)


def corner(image):
    """The x and y of the square's top-left pixel."""
    y, x = np.nonzero(image.reshape(*image.shape[:2], -1).min(axis=2) > 150)
    return x.min(), y.min()


def make_clip(
    path, count=40, codec="libx264", pixels="yuv420p", size=(96, 64), times=None, prepare=None
):
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"sc_threshold": "0"} if "264" in codec else {})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt, encoder.gop_size = *size, pixels, 10
        tick = encoder.time_base = Fraction(1, 1000 if times else 25)
        if prepare:
            prepare(stream)
        for index in range(len(times) if times else count):
            frame = av.VideoFrame.from_ndarray(picture(index, *size), "rgb24")
            frame.pts, frame.time_base = round(times[index] * 1000) if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def cut(path):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 6 // 10])
    return path
