import csv
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import av
import pytest
from clips import corner, cut, make_clip, needs_rotation

from lbf import Layout, Shape
from lbf.cli.app import main
from lbf.formats import video
from lbf.formats.video import read_video

LAYOUT = Layout(("=top", "far, low"), outlines=((0, 1),))


@pytest.fixture
def seen(tmp_path, monkeypatch):
    """What the command tells a tracker that follows the square, but not in frame 2."""
    seen = SimpleNamespace(options=None, times=[], stop_at=None, stop=None)

    def update(frame, time):
        if len(seen.times) == seen.stop_at:
            seen.stop()
        seen.times.append(time)
        x, y = corner(frame)
        return [] if len(seen.times) == 3 else [Shape.of([(x, y), (x + 30, y + 30)], 1, 0.75, 6)]

    def tracker(model, **options):
        seen.options = options
        return SimpleNamespace(update=update)

    model = SimpleNamespace(layout=LAYOUT, views=[SimpleNamespace(mirrored=False)])
    loader = SimpleNamespace(load=lambda name: model)
    monkeypatch.setitem(sys.modules, "lbf.model.loading", loader)
    monkeypatch.setitem(sys.modules, "lbf.tracking.tracker", SimpleNamespace(Tracker=tracker))
    monkeypatch.chdir(tmp_path)
    make_clip(Path("a.mp4"))
    return seen


@pytest.fixture
def run(seen, capsys):
    def run(arguments, status=0):
        with pytest.raises(SystemExit) as end:
            main(["track", *arguments.split()])
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return run


def test_json_lines_have_every_frame_at_its_own_time(run, seen):
    times = [0, 0.02, 0.3, 0.31]
    make_clip(Path("b.mp4"), times=times)
    lines = [json.loads(line) for line in run("b.mp4 --no-smooth --min-size 9").out.splitlines()]
    assert [(line["frame"], line["time"]) for line in lines] == list(enumerate(times))
    assert seen.times == times
    assert (seen.options["smooth"], seen.options["min_size"]) == (False, 9)
    assert lines[2]["shapes"] == []
    (shape,) = lines[3]["shapes"]
    assert (shape["id"], shape["score"], shape["points"]) == (6, 0.75, [[7, 10], [37, 40]])


def test_the_least_score_reaches_the_tracker(run, seen):
    for options, score in ("", None), ("--min-score 0.6", 0.6):
        run(f"a.mp4 {options}")
        assert seen.options["min_score"] == score
    run("a.mp4 --min-score 2", 2)


def test_csv_has_a_row_for_each_shape_and_names_stay_text(run):
    run("a.mp4 -o new/out.csv")
    header, *rows = csv.reader(Path("new/out.csv").read_text().splitlines())
    assert header[:8] == ["frame", "time", "id", "score", "left", "top", "right", "bottom"]
    assert header[8:] == ["'=top_x", "'=top_y", "far, low_x", "far, low_y", "'=top_v", "far, low_v"]
    assert len(rows) == 39
    assert list(map(float, rows[2])) == [3, 0.12, 6, 0.75, 7, 10, 37, 40, 7, 10, 37, 40, 2, 2]


@needs_rotation
def test_the_drawn_video_is_upright_and_has_the_shapes(run):
    make_clip(Path("b.mp4"), 2, prepare=lambda stream: stream.set_display_rotation(-90))
    x, y = json.loads(run("b.mp4 --draw out.mp4").out.splitlines()[0])["shapes"][0]["points"][0]
    source, drawn = (next(iter(read_video(name))).rgb for name in ("b.mp4", "out.mp4"))
    assert drawn.shape == (96, 64, 3)
    on_line = int(y) + 18, int(x) + 18, 1
    assert drawn[on_line] > source[on_line] + 50


@pytest.mark.skipif(os.name != "posix", reason="needs these signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_valid_outputs(run, seen, monkeypatch, request, name):
    number = signal.Signals[name]
    usual = signal.default_int_handler if name == "SIGINT" else signal.SIG_DFL
    before = signal.signal(number, usual)  # the tests may run under nohup
    request.addfinalizer(lambda: signal.signal(number, before))
    seen.stop_at, seen.stop = 15, lambda: signal.raise_signal(number)
    monkeypatch.setattr(os, "fsync", lambda file: seen.stop())  # again, while the MP4 is closed
    run("a.mp4 -o out.jsonl --draw out.mp4", 128 + number)
    assert {path.name for path in Path().iterdir()} == {"a.mp4", "out.jsonl", "out.mp4"}
    lines = Path("out.jsonl").read_text().splitlines()
    assert [json.loads(line)["frame"] for line in lines] == list(range(15))
    assert [frame.time for frame in read_video("out.mp4")] == pytest.approx(seen.times)


@pytest.mark.parametrize("second", ["-o out.csv", "--draw out.mp4"])
def test_a_second_run_on_one_output_is_refused(run, seen, second):
    def start_second():
        with ThreadPoolExecutor() as other:
            seen.refusal = other.submit(run, f"a.mp4 {second} --overwrite", 1).result().err

    seen.stop_at, seen.stop = 5, start_second
    run("a.mp4 -o out.csv --draw out.mp4")
    assert "another run" in seen.refusal
    assert len(Path("out.csv").read_text().splitlines()) == len(list(read_video("out.mp4"))) == 40


def test_results_can_go_to_the_null_device(run):
    assert not run(f"a.mp4 -o {os.devnull} --draw out.mp4").out
    assert len(list(read_video("out.mp4"))) == 40


def test_a_cut_off_file_gives_its_good_frames_and_fails(run):
    cut(Path("a.mp4"))
    printed = run("a.mp4 --draw out.mp4", 1)
    assert "a.mp4: cut off" in printed.err
    assert len(list(read_video("out.mp4"))) == len(printed.out.splitlines()) > 10


@pytest.mark.parametrize("name", ["3", "/dev/video3"])
def test_a_number_opens_that_camera(run, monkeypatch, name):
    monkeypatch.setattr(video, "open_camera", lambda number: av.open(f"{number}.nut"))
    make_clip(Path("3.nut"), 5, "rawvideo", "yuyv422")
    assert len(run(name).out.splitlines()) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.mp4 --draw ./a.mp4 --overwrite", "one of the inputs"),
        ("a.mp4 -o a.mp4 --format csv --overwrite", "one of the inputs"),
        ("a.mp4 -o mine.csv", "exists"),
        ("a.mp4 -o b.mp4 --format csv --draw b.mp4", "both"),
        ("a.mp4 -o out.json", "name it .jsonl or .csv"),
        ("a.mp4 --draw out.gif", "name it .mp4"),
        ("gone.mp4 -o mine.csv --overwrite --draw out.mp4", "gone.mp4: No such file"),
    ],
)
def test_mistakes_are_explained_and_change_no_file(run, arguments, message):
    Path("mine.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(arguments, 1).err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
