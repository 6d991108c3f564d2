import asyncio
import logging
from pathlib import Path

import pytest
from spots import SpotModel, photo, plain

from lbf.batch.photos import predict

distributed = pytest.importorskip("distributed")


class CountedModel(SpotModel):
    sent = 0

    def __getstate__(self):
        CountedModel.sent += 1
        return self.__dict__


class WarningModel(SpotModel):
    def find(self, image):
        if image[5, 7] > 200:
            logging.getLogger("lbf").warning("pages were not read")
        return super().find(image)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler with no worker yet, and 50 photos in tmp_path/in."""
    for number in range(50):
        photo(tmp_path / f"in/{number:02}.png", number)
    with distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"allowed_failures": 1, "dashboard": False},
    ) as cluster:
        yield cluster


def columns(results):
    return [result.shapes[0].points[0, 0] if result.shapes else None for result in results]


def test_the_results_are_the_same_and_the_model_is_sent_once(cluster, tmp_path, monkeypatch):
    (tmp_path / "in/25.png").write_bytes(b"")
    cluster.scale(1)
    cluster.wait_for_workers(1)
    monkeypatch.chdir(tmp_path)  # the worker stays where it started
    there = list(predict(CountedModel(), "in", draw="out", scheduler=cluster.scheduler_address))
    for far, near in zip(there, predict(SpotModel(), "in"), strict=True):
        assert (far.path, far.error) == (near.path, near.error)
        assert plain(far.shapes) == plain(near.shapes)
    assert there[25].error.startswith(str(Path("in/25.png")))
    assert len(list(Path("out").iterdir())) == 49
    assert CountedModel.sent == 1


def test_a_run_waits_for_its_first_worker_and_hears_its_warnings(cluster, tmp_path, caplog):
    def start_worker(record):
        if "no worker" in record.getMessage():
            cluster.scale(1)
        return True

    caplog.set_level(logging.INFO, "lbf")
    caplog.handler.addFilter(start_worker)
    try:
        results = list(predict(WarningModel(), tmp_path, scheduler=cluster.scheduler_address))
    finally:
        caplog.handler.removeFilter(start_worker)
    assert columns(results) == list(range(50))
    waiting, warning = (record.message for record in caplog.records if record.name == "lbf")
    assert "Waiting" in waiting and warning == "pages were not read"


def test_a_run_outlives_its_only_worker_and_names_the_photo_that_kills_it(cluster, tmp_path):
    cluster.scale(1)
    cluster.sync(asyncio.wait_for, cluster, 60)  # a nanny that is still starting restarts nothing
    results = list(predict(SpotModel(die_at=20), tmp_path, scheduler=cluster.scheduler_address))
    assert columns(results) == [None if x == 20 else x for x in range(50)]
    assert "20.png: workers died" in results[20].error
