"""The models that come with lbf. A wheel can leave out those that are for research only."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "bundled"
RESEARCH_ONLY = ("face68", "face68-fast")
NAMES = (*RESEARCH_ONLY, "face68-open")


def installed() -> list[str]:
    return [name for name in NAMES if (FOLDER / f"{name}.lbf").is_file()]


DEFAULT = (installed() or NAMES)[0]
