import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

import lbf
from lbf.cli.convert import convert

TABLE = "image,a_x,a_y\na.png,1,2\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (10, 10)).save("a.png")
    (tmp_path / "in.csv").write_text(TABLE)
    app = typer.Typer()
    app.command()(convert)
    return lambda line: CliRunner().invoke(app, line)


def test_converts_and_says_what_was_left_out(run, tmp_path):
    result = run("in.csv out.tps --y-up")
    assert (tmp_path / "out.tps").read_text() == "LM=1\n1.0 2.0\nIMAGE=a.png\nID=0\n"
    assert "landmark names" in result.output


@pytest.mark.parametrize("line", ["in.csv in.csv", ". in.csv", "in.csv a.png --format csv"])
def test_never_overwrites_its_input(run, tmp_path, line):
    assert "one of the inputs" in str(run(f"{line} --overwrite").exception)
    assert (tmp_path / "in.csv").read_text() == TABLE


def test_replaces_another_file_only_when_asked(run, tmp_path):
    (tmp_path / "out.json").write_text("old")
    assert "--overwrite" in str(run("in.csv out.json").exception)
    assert run("in.csv out.json --overwrite").exit_code == 0
    assert "keypoints" in (tmp_path / "out.json").read_text()


def test_an_unknown_suffix_lists_the_formats(run):
    assert "coco (.json)" in str(run("in.csv out.doc").exception)


def test_irises_in_a_table_are_kept_or_named_as_lost(lbf_, photo_path, tmp_path):
    lbf_("predict", photo_path, "--irises", "-o", "p.csv")
    lbf_("convert", "p.csv", "q.csv")
    (given,), (kept,) = (lbf.read_dataset(tmp_path / name) for name in ("p.csv", "q.csv"))
    assert len(kept.points) == 68 and kept.extra["iris_x1"] == given.extra["iris_x1"]
    assert "iris_x1" in lbf_("convert", "p.csv", "r.tps")
