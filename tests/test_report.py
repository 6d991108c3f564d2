import base64
import io
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from lbf import Dataset, Layout, Sample
from lbf.evaluation.report import write_report

TRIANGLE = np.array([(20, 20), (60, 20), (40, 60)], np.float32)
MARKUP = '<script>"&x'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def evaluation(errors, source=None, text="size"):
    """Each sample's last landmark has all of its error. An error of NaN is a missed object."""
    errors = np.array(errors, float)
    layout = Layout((text, "b", "tip"))
    source = np.zeros((80, 80), np.uint8) if source is None else source
    weights = np.array([0, 0, 3])
    return SimpleNamespace(
        samples=Dataset(Sample(source, TRIANGLE, origin=text) for _ in errors),
        layout=layout,
        predicted=TRIANGLE + (errors[:, None] * weights)[..., None] / 3,
        visible=np.ones((len(errors), 3)),
        samples_in_mm=1,
        mean_mm=0.0123,
        mean_seen=3.21,
        mean_covered=np.nan,
        visible_auc=0.987,
        point_errors=errors[:, None] * weights,
        errors=errors,
        mean=4.321,
        median=np.nan,
        auc=0.456,
        failure_rate=0.25,
        threshold=10.0,
        mean_pixels=1.5,
        normalisation=text,
        boxes=text,
        missed=int(np.isnan(errors).sum()),
        mean_shape=TRIANGLE / 100,
    )


@pytest.fixture
def report(tmp_path):
    def make(results, title="Title"):
        write_report(results, tmp_path / "report.html", title)
        return Page(tmp_path / "report.html")

    return make


def test_the_page_has_the_figures_and_needs_no_other_file(report):
    page = report({"one": evaluation([1, 2]), "two": evaluation([3])})
    assert {"one", "two", "4.32%", "0.456", "25.0%", "1.50"} <= set(page.texts)
    assert len(page.all("polyline")) == 2
    links = [value for _, a in page.tags for key, value in a.items() if key in ("src", "href")]
    assert len(links) == 3
    assert all(link.startswith("data:image/jpeg") for link in links)


def test_the_curve_counts_missed_objects_as_never_reached(report):
    page = report({"set": evaluation([2, 4, 12, np.nan])})
    line = np.array([p.split(",") for p in page.all("polyline")[0]["points"].split()], float)
    shares = (line[0, 1] - line[:, 1]) / 320
    assert np.interp([1, 3, 10, 19], np.linspace(0, 20, len(line)), shares) == pytest.approx(
        [0, 0.25, 0.5, 0.75]
    )


def test_the_worst_samples_come_first_and_show_both_shapes(report):
    errors = np.random.default_rng(0).permutation(30) + 1
    images = report({"set": evaluation(errors)}).all("img")
    assert [image["alt"] for image in images] == [f"sample {i}" for i in np.argsort(-errors)[:12]]
    picture = Image.open(io.BytesIO(base64.b64decode(images[0]["src"].partition(",")[2])))
    red, _, blue = np.asarray(picture).astype(int).T
    assert (red - blue).max() > 150
    assert (blue - red).max() > 150


def test_the_worst_landmark_is_the_largest(report):
    page = report({"set": evaluation([1, 3])})
    assert np.argmax([float(circle["r"]) for circle in page.all("circle")]) == 2
    assert "tip: 6.00%" in page.texts


def test_users_text_stays_text_and_a_lost_image_is_named(report, tmp_path):
    page = report({MARKUP: evaluation([1], tmp_path / "<b>.png", MARKUP)}, MARKUP)
    assert not page.all("script")
    assert len(page.all("b")) == 1
    assert page.all("figure")[0]["title"] == MARKUP
    assert MARKUP in page.texts
    assert any("<b>.png: No such file" in text for text in page.texts)


@pytest.mark.filterwarnings("error")
def test_a_set_in_which_nothing_was_found(report):
    page = report({"set": evaluation([np.nan, np.nan])})
    assert len(page.all("img")) == 2
    assert not any("nan" in text for text in page.texts)


def test_seen_and_covered_points_are_reported_only_if_the_data_tell_them_apart(report):
    result = evaluation([1])
    assert "3.21%" not in report({"set": result}).texts
    result.mean_covered = 7.65
    assert {"3.21%", "7.65%", "0.987"} <= set(report({"set": result}).texts)
