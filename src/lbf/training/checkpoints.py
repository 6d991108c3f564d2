"""Keeping a run's finished stages, so that it can go on after a kill."""

import hashlib
import logging
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.geometry.layout import Layout
from lbf.model import file
from lbf.model.cascade import Cascade
from lbf.model.model import Model
from lbf.training.config import Config
from lbf.training.corpus import Corpus

log = logging.getLogger("lbf")


class Checkpoint:
    """A model file without a judge, marked with a hash of all that its stages depend on."""

    def __init__(self, path: Path | None, corpus: Corpus, config: Config, seed: int) -> None:
        self._path = path
        digest = hashlib.sha256(repr((config, seed)).encode())
        for array in (
            (corpus.shapes, corpus.boxes, corpus.mean, corpus.crops.pixels) if path else ()
        ):
            digest.update(np.ascontiguousarray(array).data)
        self._run = digest.hexdigest()

    def resume(self) -> Cascade | None:
        """The stages of an earlier attempt at the same run."""
        if not (self._path and self._path.exists()):
            return None
        saved = file.read(self._path)
        if saved.training.get("run") != self._run:
            raise InputError(
                f"{self._path}: this is not a checkpoint of the same data, settings and seed."
                " Delete it to start anew"
            )
        log.info("Going on after stage %d, from %s.", len(saved.cascade.stages), self._path)
        return saved.cascade

    def save(self, cascade: Cascade) -> None:
        if self._path:
            layout = Layout.numbered(len(cascade.mean))
            Model(cascade, layout, training={"run": self._run}).save(self._path)
