import json
import logging
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import spots
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from spots import CORNERS, SpotModel, photo

from lbf.cli.app import main
from lbf.formats.annotations import read_dataset
from lbf.formats.atomic import claiming

OUTPUTS = ["out.csv", "out.json", "out.xml", "out.tps", "out --format pts", "out --format yolo"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs any name, links and pipes")
SCRIPT = [sys.executable, spots.__file__]


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The model that the command loads, in a folder whose photo in/N.png has a spot at x = N."""
    model = SpotModel()
    monkeypatch.setitem(sys.modules, "lbf.model.loading", spots.loader(model))
    monkeypatch.chdir(tmp_path)
    for number in range(1, 7):
        photo(Path(f"in/{number}.png"), number)
    return model


@pytest.fixture
def run(model, capsys):
    def run(arguments, status=0):
        with pytest.raises(SystemExit) as end:
            main(["predict", *arguments.split()])
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def interrupt(model, run):
    """Run until Ctrl-C at photo 4."""

    def interrupt(arguments):
        model.stop_at = 4
        run(f"{arguments} --workers 1", 130)
        model.stop_at = None
        model.calls.clear()

    return interrupt


def test_json_lines_record_shapes_empty_photos_and_failures(run):
    photo(Path("in/2.png"))
    Path("in/3.png").unlink()
    Path("in/3[red].png").write_text("broken")
    printed = run("in", 1)
    first, empty, broken, *rest = map(json.loads, printed.out.splitlines())
    assert first["names"] == ["left", "right", "tip"]
    assert first["shapes"][0]["points"] == np.add(CORNERS, (1, 5)).tolist()
    assert first["shapes"][0]["box"] == [1, 5, 11, 13.25]
    assert (empty["shapes"], "error" in empty) == ([], False)
    assert "3[red].png: not an image" in broken["error"]
    assert broken["error"] in printed.err
    assert len(rest) == 3
    assert "4 shapes in 6 photos, 1 with none, 1 unreadable" in printed.err


def test_options_reach_the_model(run, model):
    run("in/1.png --min-size 20 --max-size 90 --any-rotation --min-score 0")
    assert model.calls == [{"min_size": 20, "max_size": 90, "any_rotation": True, "min_score": 0}]
    assert json.loads(run("in/1.png --box -3,4,20,30").out)["shapes"][0]["points"][0] == [-3, 4]


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_interrupted_run_goes_on_in_every_format(run, interrupt, model, output):
    photo(Path("in/0.png"))
    interrupt(f"in -o {output}")
    assert "Resuming after 4 photos" in run(f"in -o {output}").err
    assert len(model.calls) == 3
    data = read_dataset(output.split()[0])
    expected = np.array([np.add(CORNERS, (x, 5)) for x in range(1, 7)])
    assert data.points == pytest.approx(expected, abs=0.01)
    assert [sample.source.name for sample in data] == [f"{x}.png" for x in range(1, 7)]
    assert not list(Path().rglob("*.journal"))


@pytest.mark.parametrize("output", OUTPUTS)
def test_existing_labels_are_refused_before_any_work(run, model, output):
    run(f"in -o {output}")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    model.calls.clear()
    assert "exists" in run(f"in -o {output}", 1).err
    assert not model.calls
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_killed_run_goes_on_past_a_cut_off_line(run):
    for number in range(7, 30):
        photo(Path(f"in/x{number:02}.png"), number)
    command = [*SCRIPT, "predict", "in", "-o", "out.jsonl", "--workers", "1"]
    assert subprocess.run(command, env=os.environ | {"DIE_AT": "20"}).returncode == 9
    journal = Path("out.jsonl.journal")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert "Resuming" in run("in -o out.jsonl").err
    assert Path("out.jsonl").read_text() == run("in").out


def test_resuming_follows_photos_that_were_mended_changed_added_or_removed(run, interrupt):
    Path("in/2.png").write_text("broken")
    interrupt("in -o out.jsonl")
    Path("in/1.png").unlink()
    for name in "0", "2", "3":
        photo(Path(f"in/{name}.png"), 20, 40)
    run("in -o out.jsonl")
    assert Path("out.jsonl").read_text() == run("in").out


@pytest.mark.parametrize("change", ["", "--min-size 50", "--box 1,1,9,9", "--draw drawn"])
def test_runs_with_another_model_or_settings_are_not_mixed(run, interrupt, model, change):
    interrupt("in -o out.csv")
    before = Path("out.csv.journal").read_bytes()
    model.fingerprint = model.fingerprint if change else "second"
    assert "other settings" in run(f"in -o out.csv {change}", 1).err
    assert Path("out.csv.journal").read_bytes() == before
    assert "6 shapes in 6 photos" in run(f"in -o out.csv {change} --overwrite").err


def test_the_old_output_stays_until_the_new_one_is_whole(run, interrupt):
    Path("out.jsonl").write_text("old")
    interrupt("in -o out.jsonl --overwrite")
    assert Path("out.jsonl").read_text() == "old"
    assert "Resuming" in run("in -o out.jsonl --overwrite").err
    assert Path("out.jsonl").read_text() == run("in").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in --box 1,2,3", "four numbers"),
        ("in --box 9,9,1,1", "inverted"),
        ("in --box 1,1,9,9 --min-size 5", "--min-size is for the search"),
        ("in --format csv", "needs --output"),
        ("in -o out.doc", "cannot write"),
        ("in -o out.xml --pose", "needs JSON Lines or CSV"),
        ("clip.mp4", "use lbf track"),
        ("in -o in/1.png --format jsonl --overwrite", "one of the inputs"),
        ("in -o notes", "exists"),
        ("in -o diary --format jsonl", "in the way"),
        ("in -o out.csv --draw out.csv", "a place outside out.csv"),
        ("in -o out --format yolo --crops out/crops", "a place outside out"),
        ("in --draw in/1.png", "1.png is not a folder"),
    ],
)
def test_mistakes_are_explained(run, arguments, message):
    Path("notes").mkdir()
    for mine in Path("notes/a.pts"), Path("diary.journal"):
        mine.write_text("mine")
    assert message in run(arguments, 1).err
    assert Path("diary.journal").read_text() == Path("notes/a.pts").read_text() == "mine"


@pytest.mark.parametrize("photos", ["typo", "in typo", "typo.jpg", "broken.jpg", "empty"])
@pytest.mark.parametrize("output", ["r.csv", "r.jsonl"])
def test_results_survive_a_run_with_the_wrong_input(run, photos, output):
    Path("broken.jpg").write_text("broken")
    Path("empty").mkdir()
    run(f"in -o {output}")
    before = Path(output).read_bytes()
    assert photos.split()[-1] in run(f"{photos} -o {output} --overwrite", 1).err
    assert Path(output).read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"in", "broken.jpg", "empty", output}


@pytest.mark.parametrize("output", ["out.jsonl", "out"])
def test_a_second_run_on_one_output_is_refused(run, output):
    with claiming(Path(output), folder=output == "out"), ThreadPoolExecutor() as other:
        assert "another run" in other.submit(run, f"in -o {output}", 1).result().err


def test_an_output_may_have_the_longest_name(run, interrupt):
    name = "n" * 251 + ".csv"
    interrupt(f"in -o {name}")
    assert "Resuming" in run(f"in -o {name}").err
    assert {path.name for path in Path().iterdir()} == {"in", name}


@linux
def test_bad_entries_are_reported_and_the_rest_is_done(run, monkeypatch):
    def scandir(path, scandir=os.scandir):  # root may read any folder
        if str(path) == "in/locked":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scandir)
    photo(Path("in/locked/a.png"), 9)
    for name in "loop", "loop.jpg":
        Path("in", name).symlink_to(name)
    Path("in/unmounted").symlink_to("gone")
    os.mkfifo("in/pipe.jpg")
    Path("in/again").symlink_to(".")
    long = photo(Path("in", "n" * 245 + ".png"), 7)
    Image.new("L", (70_000, 2)).save("in/wide.png")
    printed = run("in -o out.csv --draw drawn", 1)
    failed = [line.split(": ")[1] for line in printed.err.splitlines() if line.startswith("error")]
    names = ["locked", "loop", "loop.jpg", long.name, "pipe.jpg", "unmounted", "wide.png"]
    assert failed == [f"in/{name}" for name in names]
    assert read_dataset("out.csv").points[:, 0, 0].tolist() == list(range(1, 8))
    assert sorted(os.listdir("drawn")) == [f"{x}.png.landmarks.jpg" for x in range(1, 7)]  # noqa: PTH208


def test_pictures_that_are_not_read_are_named(run):
    for name in "a.CR2", "b.cr2", "notes.txt", "LICENSE":
        Path("in", name).write_text("other")
    shutil.copyfile("in/1.png", "in/scan")
    raw, bare, summary = run("in").err.splitlines()
    assert "a.CR2 and 1 more: left out" in raw and "scan: left out" in bare
    assert summary == "6 shapes in 6 photos"


def test_unread_pages_are_mentioned_once(run):
    Image.new("L", (9, 9)).save("in/two.tif", save_all=True, append_images=[Image.new("L", (9, 9))])
    assert run("in --draw out").err.count("two.tif") == 1


ODD = st.sampled_from([*"a \n\r\t\\&<\"',;=#é\x01\u2028", "\udcff", "n" * 245])
NAMES = st.lists(ODD, min_size=1, max_size=3).map("".join)


@linux
@pytest.mark.parametrize("output", OUTPUTS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(stem=NAMES.filter(lambda stem: len(os.fsencode(stem)) <= 251))
def test_a_photo_of_any_name_reads_back(model, output, stem):
    model.calls.clear()
    shutil.rmtree("odd", ignore_errors=True)
    odd, usual = photo(Path(f"odd/{stem}.png"), 8, 30), photo(Path("odd/usual.png"), 9)
    with pytest.raises(SystemExit) as end:
        main(["predict", str(odd), str(usual), "-o", *f"odd/{output}".split()])
    assert end.value.code == 0
    data = read_dataset(f"odd/{output.split()[0]}")
    found = {(round(each.points[0, 0]), each.source.read_bytes()) for each in data}
    expected = [(9, usual), (8, odd), (30, odd)]
    assert found == {(x, path.read_bytes()) for x, path in expected}


def test_a_terminal_is_told_where_the_picture_is_and_a_pipe_gets_the_numbers(run, monkeypatch):
    assert json.loads(run("in/1.png --draw out").out)["shapes"]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    printed = run("in/1.png --draw out")
    assert not printed.out and f"Wrote {Path('out/1.png.landmarks.jpg')}" in printed.err
    assert "Wrote 12 pictures to out" in run("in --draw out --crops out").err
    assert run("in/1.png").out == run("in/1.png --draw out --format jsonl").out != ""


def test_the_log_and_unexpected_errors_reach_the_user_as_lines(run, model):
    def find(image):
        logging.getLogger("lbf").info("Compiling [once]")
        raise KeyError("lost")

    model.find = find
    notice, error = run("in/1.png", 1).err.splitlines()
    assert notice == "Compiling [once]"
    assert error.startswith("error: unexpected KeyError: 'lost'")


def test_a_closed_pipe_is_quiet_and_nothing_heavy_is_imported(model):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-X", "importtime", spots.__file__, "predict", "in"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    lines = done.stderr.splitlines()
    assert done.returncode == 1
    assert [line for line in lines if not line.startswith("import time:")] == []
    assert not {line.split()[-1] for line in lines} & {"rich", "av", "distributed", "yaml"}


def test_json_lines_have_the_chances_and_csv_has_flags_after_its_other_columns(model, run):
    model.visible = 0.9, 0, 0.25
    assert json.loads(run("in/1.png").out)["shapes"][0]["visible"] == [0.9, 0, 0.25]
    photo(Path("in/1.png"))
    run("in -o out.csv")
    header, _, row, *_ = (line.split(",") for line in Path("out.csv").read_text().splitlines())
    assert header[:7] == ["image", "score", "left", "top", "right", "bottom", "left_x"]
    assert (header[12:], row[12:]) == (["left_v", "right_v", "tip_v"], ["2", "1", "1"])


@pytest.mark.parametrize("output", OUTPUTS)
def test_unseen_points_keep_their_places_and_where_possible_their_flags(model, run, output):
    model.visible = 0.9, 0, 0.25
    run(f"in/1.png -o {output}")
    data = read_dataset(output.split()[0])
    np.testing.assert_allclose(data.points[0], np.add(CORNERS, (1, 5)), atol=0.01)
    has_flags = output.endswith(("csv", "json", "yolo"))
    np.testing.assert_array_equal(data.visible[0], (1, 0, 0) if has_flags else np.nan)


def test_the_limit_is_for_the_search(model, run):
    run("in/1.png --limit 2")
    assert model.calls == [{"limit": 2}]
    assert "--limit" in run("in/1.png --limit 2 --box 1,1,9,9", 1).err
    run("in/1.png --limit 0", 2)


def test_a_framing_is_a_setting_of_the_crops(run, interrupt):
    assert "needs --crops" in run("in --framing arcface", 1).err
    interrupt("in -o out.jsonl --crops crops")
    assert "other settings" in run("in -o out.jsonl --crops crops --framing arcface", 1).err


def test_a_second_page_is_reported_once_though_the_photo_is_drawn(run):
    page = Image.new("L", (9, 9))
    page.save("pages.tif", save_all=True, append_images=[page])
    assert run("pages.tif --draw drawn").err.count("more than one page") == 1


def test_the_label_names_the_objects(lbf_, photo_path):
    lbf_("predict", photo_path, "-o", "points.json", "--label", "head")
    assert json.loads(Path("points.json").read_text())["categories"][0]["name"] == "head"
