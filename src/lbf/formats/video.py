"""Frames from video files and cameras, and MP4 files from frames."""

import errno
import heapq
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from os import PathLike
from pathlib import Path
from time import sleep
from typing import Any, Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from lbf.cached import cached_property
from lbf.errors import InputError
from lbf.formats.atomic import replacing
from lbf.formats.cameras import open_camera
from lbf.signals import uninterrupted

Source = str | PathLike[str] | int

_STATING_LENGTH = {"mov", "matroska", "avi", "flv"}  # other containers' lengths are estimates
_SLACK = 0.25  # seconds by which a whole file may fall short of the length that it states
_TICK = Fraction(1, 90_000)
_BT709 = 1  # FFmpeg's number for the matrix, the primaries and the transfer curve alike
# Older versions of av refuse a tag that is not UTF-8 without this option, which newer ones lack.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if hasattr(av.container.Container, "metadata_errors") else {}
)


class Frame:
    """One picture, upright. `index` counts from 0, and `time` is in seconds from the start."""

    def __init__(self, index: int, time: float, raw: av.VideoFrame, video: "Video") -> None:
        self.index, self.time = index, time
        self._raw, self._video = raw, video

    @cached_property
    def grey(self) -> np.ndarray:
        """(H, W) uint8, read-only: the decoder's own luma plane, where that has 8 bits."""
        raw, layout = self._raw, self._raw.format
        first, *others = layout.components
        own_plane = all(other.plane != first.plane for other in others)
        if not (first.is_luma and first.bits == 8 and own_plane and not layout.has_palette):
            raw = self._video._to_grey.reformat(raw, format="gray")
        plane = raw.planes[0]
        rows = np.frombuffer(memoryview(plane).toreadonly(), np.uint8).reshape(raw.height, -1)
        return self._upright(rows[:: 1 if plane.line_size > 0 else -1, : raw.width])

    @cached_property
    def rgb(self) -> np.ndarray:
        """(H, W, 3) uint8"""
        # Older versions of av heed the frame's own matrix and range only if the target's differ.
        rgb = self._video._to_rgb.reformat(
            self._raw,
            format="rgb24",
            dst_colorspace=Colorspace.DEFAULT,
            src_color_range=self._raw.color_range,
            dst_color_range=ColorRange.JPEG,
        )
        return self._upright(rgb.to_ndarray())

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        turned, x_step, y_step = self._video._orientation
        return (pixels.swapaxes(0, 1) if turned else pixels)[::y_step, ::x_step]


class Video:
    """An open file or camera, to iterate over once. See `read_video`.

    fps: the mean frame rate.
    duration: in seconds, or None if it is not known.
    """

    def __init__(self, source: Source) -> None:
        self.name = f"camera {source}" if isinstance(source, int) else str(source)
        try:
            self._container = (
                open_camera(source)
                if isinstance(source, int)
                else av.open(_url(source), **_ANY_TAGS)
            )
        except av.FFmpegError as error:
            hint = "" if isinstance(error, OSError) else " (not a video, or damaged or cut off)"
            raise InputError(f"{self.name}: {error.strerror}{hint}") from error
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise InputError(f"{self.name}: holds no video that can be decoded")
        self._stream = stream
        # Frame threads would delay a camera's frames, and let damaged ones through unmarked.
        stream.codec_context.thread_type = "SLICE"
        self.fps = float(stream.average_rate or stream.guessed_rate or 25)
        self.duration = (self._container.duration or 0) / av.time_base or None
        self._kind = self._container.format.name.split(",")[0]
        self._to_grey, self._to_rgb = VideoReformatter(), VideoReformatter()
        self._orientation = False, 1, 1
        self._damage = ""  # the first sign of it
        self._skipping = False  # from a damaged packet to the next key frame

    @property
    def pixel_aspect(self) -> Fraction:
        """An upright pixel's width over its height, once a frame has been read."""
        stored = self._stream.sample_aspect_ratio
        aspect = Fraction(stored.numerator, stored.denominator) if stored else Fraction(1)
        return 1 / aspect if self._orientation[0] else aspect

    def __iter__(self) -> Iterator[Frame]:
        start = (self._container.start_time or 0) / av.time_base
        tick, step = float(self._stream.time_base or 0), 1 / self.fps
        good, index, time = 0, -1, -step
        with self:
            for advance, raw in self._good_frames():
                if not good:
                    self._orientation = _orientation(raw)
                # AVI has only decoding times. A raw stream has none, and a joined one restarts.
                stamp = raw.dts if self._kind == "avi" else raw.pts
                if self._kind == "avi" and not good:
                    start = (stamp or 0) * tick - (advance - 1) * step
                stated = time if stamp is None else max(round(stamp * tick - start, 6), 0.0)
                if self._damage and self._kind != "mov":  # only MP4 lists the frames that are lost
                    advance = max(advance, round((stated - time) / step))
                time = stated if stated > time else round(time + advance * step, 6)
                good, index = good + 1, index + advance
                yield Frame(index, time, raw, self)
        if self._damage or not good:
            cause = self._damage or "holds no frames"
            raise InputError(f"{self.name}: {cause}; good frames read: {good:,}")

    def _good_frames(self) -> Iterator[tuple[int, av.VideoFrame]]:
        """Each sound frame, after how many frames on from the last one it is.

        Frames are predicted from one another, so a loss spoils all up to the next key frame.
        """
        awaited: list[int] = []  # heap of the time stamps of packets that gave no frame yet
        advance, spoilt = 0, False
        for packet in self._packets():
            if packet.pts is not None and not packet.is_discard:
                heapq.heappush(awaited, packet.pts)
            for raw in self._decode(packet):
                due = 0
                while awaited and (raw.pts is None or awaited[0] <= raw.pts):
                    heapq.heappop(awaited)
                    due += 1
                if raw.is_corrupt:
                    self._note_damage(raw.pts)
                lost = max(due - 1, 0) if self._damage else 0
                spoilt = raw.is_corrupt or ((spoilt or lost > 0) and not raw.key_frame)
                advance += 1 + lost
                if not spoilt:
                    yield advance, raw
                    advance = 0

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        if self._skipping and packet.size and not packet.is_keyframe:
            return []
        if not packet.is_corrupt:
            with suppress(av.FFmpegError):
                self._skipping = False
                return self._stream.decode(packet)
        self._skipping = True
        self._note_damage(packet.pts)
        return []

    def _note_damage(self, stamp: int | None) -> None:
        tick = self._stream.time_base
        place = f" near {float(stamp * tick):.2f} s" if stamp is not None and tick else ""
        self._damage = self._damage or f"damaged or cut off{place}"

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets, then an empty one that drains the decoder."""
        reached = 0.0
        while True:
            try:
                for packet in self._container.demux():
                    end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    reached = max(reached, end * float(packet.time_base or 0))
                    if packet.size and packet.stream_index == self._stream.index:
                        yield packet
            except av.FFmpegError as error:
                if error.errno == errno.EAGAIN:  # a camera with no frame ready
                    sleep(0.002)
                    continue
                self._damage = self._damage or f"{error.strerror} after {reached:.2f} s"
            break
        if reached < (stated := self._stated_length()) - max(_SLACK, 1.5 / self.fps):
            self._damage = f"cut off at {reached:.2f} s of {stated:.2f} s"
        yield av.Packet()

    def _stated_length(self) -> float:
        if self._kind not in _STATING_LENGTH:
            return 0
        ticks = self._stream.frames if self._kind == "avi" else self._stream.duration
        return float((ticks or 0) * (self._stream.time_base or 0)) or self.duration or 0

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_video(source: Source) -> Video:
    """Open a video file, or the camera with this number. Iterate over the result for its frames.

    Of a damaged or cut-off file, every good frame is given and then InputError is raised.
    """
    return Video(source)


def _url(path: str | PathLike[str]) -> str:
    """FFmpeg would read a name such as "take:1.mp4" as a protocol and an address."""
    return f"file:{Path(path)}"


def _orientation(raw: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap x and y, then the step along each, to show a frame as a player does."""
    matrix = raw.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    xx, xy, _, yx, yy = np.frombuffer(memoryview(matrix), np.int32)[:5].tolist()
    turned = abs(xy) > abs(xx)
    x, y = (yx, xy) if turned else (xx, yy)
    return turned, -1 if x < 0 else 1, -1 if y < 0 else 1


class VideoWriter:
    """Writes H.264 in 4:2:0 to an MP4 file, as players expect. The first frame sets the size.

    An MP4 plays only once it is closed, so the file appears then, if a frame was written.
    """

    def __init__(self, path: Path, fps: float, pixel_aspect: Fraction = Fraction(1)) -> None:
        self._path, self._fps, self._pixel_aspect = path, fps, pixel_aspect
        self._closing = ExitStack()
        self._stream: av.VideoStream | None = None
        self._converter = VideoReformatter()
        self._stamp = -1

    def write(self, rgb: np.ndarray, time: float) -> None:
        """Add (H, W, 3) uint8 pixels, to be shown at `time` seconds."""
        height, width = rgb.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides
            rgb = np.pad(rgb, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        with uninterrupted():
            stream = self._stream = self._stream or self._open(rgb.shape[1], rgb.shape[0])
            raw = self._converter.reformat(
                av.VideoFrame.from_ndarray(rgb, "rgb24"),
                stream.codec_context.width,
                stream.codec_context.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            raw.pts = self._stamp = max(round(time / _TICK), self._stamp + 1)
            raw.time_base = _TICK
            self._container.mux(stream.encode(raw))

    def _open(self, width: int, height: int) -> av.VideoStream:
        with ExitStack() as stack:
            scratch = stack.enter_context(replacing(self._path))
            self._container = av.open(_url(scratch), "w", "mp4", options={"movflags": "+faststart"})
            stack.enter_context(self._container)
            stream = self._container.add_stream(
                "libx264",
                Fraction(self._fps).limit_denominator(1001),
                # With B-frames, uneven time stamps give the file a wrong length.
                {"preset": "veryfast", "crf": "20", "bf": "0"},
            )
            codec = stream.codec_context
            codec.width, codec.height = width, height
            codec.pix_fmt, codec.time_base, codec.thread_type = "yuv420p", _TICK, "AUTO"
            codec.sample_aspect_ratio = self._pixel_aspect
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
            try:
                self._container.start_encoding()
            except av.FFmpegError as error:
                cause = f"cannot be written at {width} x {height}: {error.strerror}"
                raise InputError(f"{self._path}: {cause}") from error
            self._closing = stack.pop_all()
        return stream

    def close(self) -> None:
        with uninterrupted(), self._closing:
            stream, self._stream = self._stream, None
            if stream:
                self._container.mux(stream.encode())
