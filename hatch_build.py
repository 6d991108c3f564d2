"""Puts the compiled runtime into a wheel, so that using a model never waits for Numba.

An editable install gets none. It compiles on first use, and again whenever the source changes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileRuntime(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        # With -S the paths stay as given. pip's start-up code would drop an editable install's.
        paths = [str(Path(self.root, "src")), *filter(None, sys.path)]
        command = [sys.executable, "-BPS", "-m", "lbf.compiler.building", self._folder.name]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)}, check=True)
        build_data["force_include"][self._folder.name] = "lbf/bundled/compiled"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
