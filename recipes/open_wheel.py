"""Builds a wheel without the research-only models: python recipes/open_wheel.py FOLDER

Its version ends in "+open", and its default model is face68-open.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from lbf.model.bundled import RESEARCH_ONLY

ROOT = Path(__file__).resolve().parents[1]


def copy_without_research_weights(copy: Path) -> None:
    """Copy what a wheel is built from into the empty folder `copy`."""
    left_out = shutil.ignore_patterns("__pycache__", *(f"{name}.lbf" for name in RESEARCH_ONLY))
    shutil.copytree(ROOT / "src", copy / "src", ignore=left_out)
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(path, copy)
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    marked = re.sub(r'(?m)^(version = "[^"]+)"', r'\1+open"', project)
    (copy / "pyproject.toml").write_text(marked, "utf-8")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        copy_without_research_weights(Path(folder))
        build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", sys.argv[1], folder]
        sys.exit(subprocess.run(build).returncode)
