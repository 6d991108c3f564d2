from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import corner, cut, make_clip, needs_rotation, picture

from lbf import InputError
from lbf.formats.video import VideoWriter, read_video

UNEVEN = [0, 0.03, 0.06, 0.2, 0.21, 0.9, 0.95, 1.5]


def until_error(path, message):
    frames = []
    with pytest.raises(InputError, match=rf"{path.name}: .*{message}"):
        frames.extend(read_video(path))
    return frames


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("take:1.mp4", "libx264", "yuv420p"),
        ("a.mp4", "libx264", "yuv420p10le"),
        ("a.mkv", "ffv1", "gray16le"),
        ("a.mkv", "ffv1", "gbrp10le"),
        ("a.mov", "png", "rgb24"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
        *(("a.nut", "rawvideo", p) for p in ("nv12", "yuyv422", "uyvy422", "gbrp", "gray", "ya8")),
    ],
)
def test_frames_of_every_kind_of_file(tmp_path, name, codec, pixels):
    frames = list(read_video(make_clip(tmp_path / name, 12, codec, pixels, (90, 62))))
    assert [frame.index for frame in frames] == list(range(12))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 25)
    for frame in frames:
        assert (frame.grey.shape, frame.grey.dtype) == ((62, 90), np.uint8)
        assert corner(frame.grey) == corner(frame.rgb) == (4 + frame.index, 10)


def test_grey_is_the_luma_plane_unconverted(tmp_path):
    path = make_clip(tmp_path / "a.mp4", 1)
    with av.open(path) as container:
        luma = next(container.decode()).to_ndarray()[:64]
    (frame,) = read_video(path)
    assert (frame.grey == luma).all()
    assert not frame.grey.flags.writeable


@needs_rotation
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring_are_applied(tmp_path, turns, mirrored):
    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    expected = np.rot90(picture(1), turns)[:, :: -1 if mirrored else 1]
    _, frame = read_video(make_clip(tmp_path / "a.mp4", 2, prepare=prepare))
    assert frame.rgb.shape == expected.shape
    assert corner(frame.grey) == corner(frame.rgb) == corner(expected)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_uneven_time_stamps_are_kept(tmp_path, name):
    frames = read_video(make_clip(tmp_path / name, times=UNEVEN))
    assert [frame.time for frame in frames] == pytest.approx(UNEVEN)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_cut_off_file_gives_its_good_frames_and_then_says_so(tmp_path, name):
    frames = until_error(cut(make_clip(tmp_path / name)), "cut off")
    assert 10 < len(frames) < 30
    if name == "a.avi":  # it has no display times to number the frames that follow a lost B-frame
        del frames[-2:]
    assert all(corner(frame.grey) == (4 + frame.index, 10) for frame in frames)


def test_reading_goes_on_after_damage_and_no_spoilt_frame_is_given(tmp_path):
    path = make_clip(tmp_path / "a.mp4")
    whole = list(read_video(path))
    with av.open(path) as container:
        lost = list(container.demux())[11]
    with path.open("r+b") as file:
        file.seek(lost.pos)
        file.write(bytes(lost.size))
    frames = until_error(path, "damaged")
    assert {*range(10), *range(20, 40)} <= {frame.index for frame in frames}
    assert all((frame.grey == whole[frame.index].grey).all() for frame in frames)


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    def add_sound(stream):
        sound = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(sound.encode(silence))

    assert len(list(read_video(make_clip(tmp_path / "a.mkv", 5, prepare=add_sound)))) == 5


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "not a video"), (b"text", "not a video")]
)
def test_what_is_no_video_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    assert not until_error(tmp_path / "a.mp4", cause)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_title_that_is_not_utf8_does_no_harm(tmp_path, name):
    path = make_clip(tmp_path / name, prepare=lambda s: s.container.metadata.update(title="Zoe_"))
    assert b"Zoe_" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Zoe_", "Zoë_".encode("cp1252")))
    assert len(list(read_video(path))) == 40


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (5, 0.299, 0.114), (2, 0.299, 0.114)]
)
def test_colours_follow_the_matrix_and_range_that_the_file_states(
    tmp_path, matrix, red, blue, full
):
    r, g, b = 200, 60, 30
    y = red * r + (1 - red - blue) * g + blue * b
    yuv = np.array([y, (b - y) / (2 - 2 * blue), (r - y) / (2 - 2 * red)])
    yuv = yuv + np.array([0, 128, 128]) if full else yuv * (219, 224, 224) / 255 + (16, 128, 128)
    planes = np.repeat(yuv.round().astype(np.uint8), (256, 64, 64)).reshape(24, 16)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=16, height=16)
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 1 + full
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    (frame,) = read_video(tmp_path / "a.mp4")
    assert frame.rgb[8, 8].tolist() == pytest.approx([r, g, b], abs=4)


def test_written_video_keeps_its_timing_colour_and_odd_size(tmp_path):
    image = np.full((33, 47, 3), (200, 60, 30), np.uint8)
    with closing(VideoWriter(tmp_path / "a.mp4", 25, Fraction(4, 3))) as writer:
        for time in UNEVEN:
            writer.write(image, time)
    with av.open(tmp_path / "a.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    video = read_video(tmp_path / "a.mp4")
    assert video.pixel_aspect == Fraction(4, 3)
    frames = list(video)
    assert [frame.time for frame in frames] == pytest.approx(UNEVEN)
    assert frames[-1].rgb.shape == (34, 48, 3)
    assert np.abs(frames[-1].rgb.astype(int) - image[0, 0]).max() <= 4
