"""Keeping a run's finished stages, so that it can go on after a kill."""

import hashlib
import logging
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.geometry.layout import Layout
from lbf.parameters import file
from lbf.parameters.cascade import Cascade
from lbf.parameters.parameters import Parameters
from lbf.parameters.view import View
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet

log = logging.getLogger("lbf")


class Checkpoint:
    """A model file without a judge, marked with a hash of all that its stages depend on.

    marks: what else they depend on for each object: whether it is held out, or where it starts.
    """

    def __init__(
        self,
        path: Path | None,
        labelled: TrainingSet,
        marks: np.ndarray,
        config: Config,
        seed: int,
    ) -> None:
        self._path = path
        digest = hashlib.sha256(repr((config, seed, labelled.layout.to_dict())).encode())
        if path:
            labels = labelled.shapes, labelled.guessed, labelled.boxes, labelled.mean
            for array in (*labels, labelled.weights, marks, labelled.crops.pixels):
                digest.update(np.ascontiguousarray(array).data)
        self._run = digest.hexdigest()
        self.cascades = self._read()

    def _read(self) -> list[Cascade]:
        """Each view's stages, as far as an earlier attempt at the same run got."""
        if not (self._path and self._path.exists()):
            return []
        saved = file.read(self._path)
        if saved.training.get("run") != self._run:
            raise InputError(
                f"{self._path}: this is not a checkpoint of the same data, settings and seed."
                " Delete it to start anew"
            )
        cascades = [view.cascade for view in saved.views]
        done = sum(len(cascade.stages) for cascade in cascades)
        log.info("Going on after stage %d, from %s.", done, self._path)
        return cascades

    def save(self, cascades: list[Cascade]) -> None:
        if self._path:
            views, layout = tuple(map(View, cascades)), Layout.numbered(len(cascades[0].mean))
            file.write(Parameters(views, layout, training={"run": self._run}), self._path)
