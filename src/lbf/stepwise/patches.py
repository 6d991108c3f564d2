"""Patches and leaves for many shapes at once: a cascade's steps, taken apart."""

import numpy as np

from lbf.geometry.similarity import Pose, fit_pose, to_points
from lbf.kernels import steps
from lbf.kernels.nodes import interleave
from lbf.kernels.records import channel_bytes
from lbf.native.images import ImageRefs
from lbf.native.memory import aligned_bytes, pad
from lbf.parameters.cascade import Patch


def flatten(shapes: np.ndarray) -> np.ndarray:
    """Complex shapes (N, L) as the kernels take points: (N, 2 L padded) float32."""
    return pad(to_points(shapes).astype(np.float32).reshape(len(shapes), 2 * shapes.shape[1]))


def sample_patches(images: ImageRefs, poses: Pose, patch: Patch) -> np.ndarray:
    """The patches (N, H, W) whose pixels have these `poses` in their images."""
    patches = np.empty((len(poses), patch.height, patch.width), np.uint8)
    axes, origins = (np.ascontiguousarray(each, complex) for each in (poses.axis, poses.origin))
    steps.sample_patches(images.records, axes, origins, patch.taps, patch.least_white, patches)
    return patches


def patches_about(
    images: ImageRefs, shapes: np.ndarray, mean: np.ndarray, patch: Patch
) -> tuple[np.ndarray, Pose]:
    """The patches that a phase would take for complex `shapes` (N, L), and their poses."""
    poses = patch.pose(fit_pose(mean, shapes))
    return sample_patches(images, poses, patch), poses


def read_pixels(
    patches: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    landmarks: np.ndarray,
    pixels: np.ndarray,
    values: np.ndarray,
    first: int = 0,
) -> None:
    """Fill `values` (K, N, P) from `first` on, with the `pixels` (K, P) of the `chosen` samples."""
    scratch = *_scratch(patches, points), np.empty(pixels.shape[1], np.int32)
    steps.read_pixels(patches, points, chosen, landmarks, pixels, *scratch, first, values)


def find_leaves(
    patches: np.ndarray, points: np.ndarray, landmarks: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """The leaf (N, T) that each sample reaches in each tree."""
    landmarks, tests = pad(landmarks), nodes.shape[1].bit_length()
    leaves, scratch = np.empty((len(patches), len(landmarks)), np.uint8), _scratch(patches, points)
    steps.walk_patches(patches, points, landmarks, interleave(nodes), tests, *scratch, leaves)
    return leaves[:, : len(nodes)]


def _scratch(patches: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Room for one patch's channels and one shape's anchors."""
    channels = aligned_bytes(channel_bytes(patches.shape[2], patches.shape[1]))
    return channels, np.empty(points.shape[1], np.int32)
