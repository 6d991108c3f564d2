"""What the landmarks of a shape mean."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The landmarks' names and what else is known of them. Numbers index into `names`.

    mirror: for each landmark, the one that it becomes in a left-right flip.
    eyes: two groups of landmarks. The distance between their means normalises errors.
    outlines: lines to draw. A closed one ends with its first landmark.
    """

    names: tuple[str, ...]
    mirror: tuple[int, ...] | None = None
    eyes: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    outlines: tuple[tuple[int, ...], ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def numbered(cls, count: int) -> "Layout":
        """The layout of a file that does not name its points."""
        return cls(tuple(map(str, range(count))))
