"""Compiled code on disk, tried on a copy of the caching modules with one small kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lbf

KERNEL = """
from lbf.kernels.inner.step import STEP
from lbf.kernels.jit import kernel

@kernel
def advance(x):
    return x + STEP
"""
CALL = """
from lbf.kernels.toy import advance
print(advance(10), "loaded" if advance.stats.cache_hits else "compiled")
"""


class Copy:
    def __init__(self, root):
        self.root = root
        self.kernels = root / "lbf" / "kernels"
        (self.kernels / "inner").mkdir(parents=True)
        (root / "lbf" / "__init__.py").touch()
        for name in (
            "__init__.py",
            "jit.py",
            "disk_cache.py",
            "sources.py",
            "store.py",
            "forking.py",
        ):
            shutil.copy(Path(lbf.__file__).parent / "kernels" / name, self.kernels)
        (self.kernels / "toy.py").write_text(KERNEL)
        self.step = self.kernels / "inner" / "step.py"
        self.step.write_text("STEP = 1")

    def run(self, code=CALL, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        env |= {"PYTHONPATH": str(self.root), "XDG_CACHE_HOME": str(self.root / "user")}
        done = subprocess.run(
            [sys.executable, "-B", "-c", code],
            env=env | variables,
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def entries(self):
        return sorted(self.root.rglob("*.nbc"))


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_a_change_in_another_file_or_in_the_settings_compiles_again(copy):
    assert copy.run() == "11 compiled"
    assert copy.run() == "11 loaded"
    before = copy.step.stat()
    copy.step.write_text("STEP = 2")
    os.utime(copy.step, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert copy.run() == "12 compiled"
    assert copy.run(NUMBA_CPU_NAME="generic") == "12 compiled"
    assert copy.run(NUMBA_BOUNDSCHECK="1") == "12 compiled"
    assert copy.run("import llvmlite; llvmlite.__version__ += '1'" + CALL) == "12 compiled"


def test_an_upgrade_under_a_running_process_leaves_no_wrong_entry(copy):
    upgrade = f"import lbf.kernels.jit; open({str(copy.step)!r}, 'w').write('STEP = 2')"
    assert copy.run(upgrade + CALL) == "12 compiled"
    copy.step.write_text("STEP = 1")
    assert copy.run() == "11 compiled"


def test_a_damaged_entry_is_replaced(copy):
    copy.run()
    (entry,) = copy.entries()
    sound = entry.read_bytes()
    for damaged in (b"", sound[:-99], sound[:500] + b"\xcc" * 99 + sound[599:]):
        entry.write_bytes(damaged)
        assert copy.run() == "11 compiled"
    assert copy.run() == "11 loaded"


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_folders_that_cannot_be_written_cost_only_time(copy):
    # Files stand where the folders would be, since modes do not bind root.
    (copy.kernels / "__pycache__").touch()
    (copy.root / "user").touch()
    assert copy.run() == "11 compiled"
    (copy.root / "user").unlink()
    assert copy.run() == "11 compiled"
    assert copy.run() == "11 loaded"


def test_only_the_latest_builds_are_kept(copy):
    cache = copy.root / "cache"
    old = [cache / f"lbf-{age:020x}" for age in range(13)]
    for age, folder in enumerate([*old, cache / "lbf-notes"]):
        folder.mkdir(parents=True)
        os.utime(folder, (10**9 - age, 10**9 - age))
    copy.run(NUMBA_CACHE_DIR=str(cache))
    (entry,) = copy.entries()
    assert set(cache.iterdir()) == {entry.parent, *old[:9], cache / "lbf-notes"}


FORK = """
import os, signal, threading, warnings
from numba.core import event
from lbf.kernels.toy import advance

compiling, forking = threading.Event(), threading.Event()

class Hold(event.Listener):
    def on_start(self, _):
        compiling.set()
        forking.wait()
    def on_end(self, _):
        pass

warnings.simplefilter("ignore", DeprecationWarning)
event.register("numba:compile", Hold())
os.register_at_fork(before=forking.set)
threading.Thread(target=advance, args=(1,)).start()
compiling.wait()
if os.fork() == 0:
    signal.alarm(120)
    os._exit(int(advance(1.0) + advance(1)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_forked_while_a_thread_compiles_can_compile(copy):
    assert copy.run(FORK) == "4"
