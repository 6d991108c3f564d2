"""Patches and leaves for many shapes at once: a cascade's steps, taken apart."""

import numpy as np

from lbf.geometry.similarity import fit_pose, to_points
from lbf.kernels.channels import room
from lbf.kernels.survey import cut_patches, survey
from lbf.kernels.trees import interleave
from lbf.model.cascade import Patch, pad
from lbf.model.program import aligned_zeros


def flatten(shapes: np.ndarray) -> np.ndarray:
    """Complex shapes (N, L) as the kernels' padded float32 rows."""
    return pad(to_points(shapes).astype(np.float32).reshape(len(shapes), 2 * shapes.shape[1]))


def cut(jobs: np.ndarray, a: np.ndarray, t: np.ndarray, patch: Patch) -> np.ndarray:
    """Patches (N, H, W) whose poses in their images are a and t, each (N, 1)."""
    patches = np.empty((len(jobs), patch.height, patch.width), np.uint8)
    frames = np.concatenate([a.real, a.imag, t.real, t.imag], axis=1, dtype=np.float64)
    cut_patches(jobs, frames, patch.taps, patches)
    return patches


def cut_about(
    jobs: np.ndarray, shapes: np.ndarray, mean: np.ndarray, patch: Patch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The patches of complex `shapes` (N, L), and their poses a and t."""
    a, t = patch.frame(*fit_pose(mean, shapes))
    return cut(jobs, a, t, patch), a, t


def read_pools(
    patches: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    landmarks: np.ndarray,
    pixels: np.ndarray,
    pools: np.ndarray,
    first: int = 0,
) -> None:
    """Fill pools (K, N, P) from `first` on, with the `pixels` (K, P) of the `chosen` samples."""
    survey(patches, points, chosen, landmarks, pixels.ravel(), 0, _scratch(patches), first, pools)


def find_leaves(
    patches: np.ndarray, points: np.ndarray, landmarks: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """The leaf (N, T) that each sample reaches in each tree."""
    landmarks = pad(landmarks)
    leaves = np.empty((1, len(patches), len(landmarks)), np.uint8)
    chosen, tests = np.arange(len(patches)), nodes.shape[1].bit_length()
    words = interleave(nodes)
    survey(patches, points, chosen, landmarks, words, tests, _scratch(patches), 0, leaves)
    return leaves[0, :, : len(nodes)]


def _scratch(patches: np.ndarray) -> np.ndarray:
    return aligned_zeros(room(patches.shape[2], patches.shape[1]))
