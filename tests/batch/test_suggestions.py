import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import lbf


@pytest.fixture
def pool(tmp_path, specimens):
    """Ten leaves that the model has not seen, as labelled samples. The first two are spoiled."""
    (tmp_path / "pool").mkdir()
    samples = []
    for number, sample in enumerate(specimens[40:]):
        picture = Image.fromarray(sample.image)
        picture = picture.filter(ImageFilter.GaussianBlur(6)) if number == 0 else picture
        picture.rotate(100 * (number == 1)).save(path := tmp_path / f"pool/{number}.png")
        samples.append(replace(sample, source=path))
    return samples


def names(suggestions):
    return [each.path.name for each in suggestions]


def test_poor_fits_come_first_but_not_their_near_copies(leaf_model, pool):
    for sample in pool[:2]:
        Image.open(sample.source).save(sample.source.with_suffix(".jpg"), quality=95)
    chosen = lbf.suggest(leaf_model, pool[0].source.parent, 4)
    stems = [each.path.stem for each in chosen]
    assert set(stems[:2]) == {"0", "1"} and len(set(stems)) == 4


def test_what_is_labelled_is_left_out_under_any_name(leaf_model, pool, tmp_path):
    folder = pool[0].source.parent
    lbf.write_dataset(pool[:1], folder, "labelme")
    lbf.write_dataset(pool[1:2], folder, "pts")
    copy = replace(pool[2], source=shutil.copy(pool[2].source, tmp_path / "copy.png"))
    shutil.copy(pool[9].source, folder / "again.png")
    (folder / "8.json").write_text('{"camera": "not labels"}')
    chosen = lbf.suggest(leaf_model, folder, 99, labelled=[copy, pool[3], pool[4].source])
    assert sorted(names(chosen)) == [f"{number}.png" for number in range(5, 10)]


def test_images_with_nothing_found_get_up_to_half_of_the_places(fast, photo, tmp_path, caplog):
    for number in range(4):
        noise = np.random.default_rng(number).integers(0, 256, (8, 8), np.uint8)
        Image.fromarray(noise).resize((64, 64)).save(tmp_path / f"empty{number}.png")
        Image.fromarray(photo[:256, 100:356]).rotate(5 * number).save(
            tmp_path / f"face{number}.png"
        )
    (tmp_path / "damaged.png").write_bytes(b"junk")
    chosen = lbf.suggest(fast, tmp_path, 4)
    assert sorted(len(each.shapes) for each in chosen) == [0, 0, 1, 1]
    assert "damaged.png" in caplog.text and len(lbf.suggest(fast, tmp_path, 20)) == 8


def test_rounds_can_share_a_folder(lbf_, leaf_model, pool):
    leaf_model.save("m.lbf")
    for _ in range(2):
        lbf_("suggest", "pool", "-m", "m.lbf", "-n", 3, "-o", "rounds")
    assert len(lbf.read_dataset("rounds")) == 6


@pytest.mark.parametrize("format", [(), ("--format", "cvat")])
def test_a_second_round_goes_on_from_the_first(lbf_, leaf_model, pool, format):
    leaf_model.save("m.lbf")
    command = "suggest", "pool", "-m", "m.lbf", "-n", 6, *format
    assert "expected error" in lbf_(*command, "-o", "one")
    lbf_(*command, "--labelled", "one", "-o", "two")
    rounds = [[sample.source.name for sample in lbf.read_dataset(name)] for name in ("one", "two")]
    assert sorted(rounds[0] + rounds[1]) == [f"{number}.png" for number in range(10)]
    assert "All of" in lbf_(*command, "--labelled", "one", "--exclude", "two", "-o", "three")
    assert not Path("three").exists()
