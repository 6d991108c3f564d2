import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spots
from spots import CORNERS, SpotModel, photo

from lbf.cli.app import main
from lbf.formats.annotations import read_dataset

OUTPUTS = ["out.csv", "out.json", "out.xml", "out.tps", "out --format pts", "out --format yolo"]
SCRIPT = [sys.executable, spots.__file__]


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The model that the command loads, in a folder whose photo in/N.png has a spot at x = N."""
    model = SpotModel()
    monkeypatch.setitem(sys.modules, "lbf.model.file", spots.loader(model))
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
        ("in -o out.csv --pose", "needs JSON Lines"),
        ("in -o in/1.png --format jsonl --overwrite", "one of the inputs"),
        ("in -o notes", "exists"),
        ("in -o diary --format jsonl", "in the way"),
        ("in --draw in/1.png", "1.png: "),
    ],
)
def test_mistakes_are_explained(run, arguments, message):
    Path("notes").mkdir()
    for mine in Path("notes/a.pts"), Path("diary.journal"):
        mine.write_text("mine")
    assert message in run(arguments, 1).err
    assert Path("diary.journal").read_text() == Path("notes/a.pts").read_text() == "mine"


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
