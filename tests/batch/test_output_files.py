import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbf import InputError
from lbf.formats.atomic import adding, beside, claiming, replacing
from lbf.formats.listing import list_files

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, permissions and flock")
SET = ["a.pts", "deep/b.pts", "deep/er/c.pts", "z.pts"]
NO_FLOCK = """
import errno, fcntl
def flock(*_): raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything():
    return sorted(path.as_posix() for path in Path().rglob("*"))


def write(name, text="new", **claim):
    with claiming(Path(name), **claim), replacing(Path(name)) as scratch:
        scratch.write_text(text)


def write_set():
    with adding(Path("out")) as scratch:
        for name in SET:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_text(name)


def killed(code):
    """Run code that ends in `die()`, which leaves no time to clean up."""
    start = "import os; from pathlib import Path; from lbf.formats.atomic import *\n"
    done = subprocess.run([sys.executable, "-c", f"{start}def die(): os._exit(9)\n{code}"])
    assert done.returncode == 9


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_permissions_and_links_are_kept(mode):
    write("store/real.csv", "old")
    Path("store/real.csv").chmod(mode)
    Path("link.csv").symlink_to("store/real.csv")
    with replacing(Path("link.csv")) as scratch:
        scratch.write_text("new")
        assert not scratch.stat().st_mode & 0o077
    assert Path("link.csv").is_symlink()
    assert Path("store/real.csv").read_text() == "new"
    assert Path("store/real.csv").stat().st_mode & 0o777 == mode
    assert everything() == ["link.csv", "store", "store/real.csv"]


@posix
@pytest.mark.parametrize(
    ("name", "claim", "message"),
    [
        ("mine", {}, "mine exists; pass --overwrite"),
        ("link", {"overwrite": True, "inputs": [Path("gone"), Path("mine")]}, "one of the inputs"),
        ("mine/inner", {}, "cannot be written"),
        ("loop", {"overwrite": True}, "cannot be written"),
        ("n" * 300, {}, "cannot be written"),
        ("new/" + "n" * 300, {}, "cannot be written"),
        ("pipe", {"overwrite": True}, "a device or pipe"),
        (".", {"overwrite": True}, "a folder"),
        ("mine", {"folder": True}, "not a folder"),
    ],
)
def test_a_refusal_comes_first_and_changes_nothing(name, claim, message):
    write("mine")
    Path("link").symlink_to("mine")
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")
    with pytest.raises(InputError, match=message), claiming(Path(name), **claim):
        pytest.fail("the work began")
    assert everything() == ["link", "loop", "mine", "pipe"]


def test_a_file_that_appears_during_the_work_is_kept():
    with claiming(Path("out")):
        Path("out").write_text("mine")
        with pytest.raises(InputError, match="exists"), replacing(Path("out")):
            pass
    assert Path("out").read_text() == "mine"


@posix
@pytest.mark.parametrize("no_flock", [None, errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP])
def test_a_second_writer_is_refused(no_flock, monkeypatch):
    def missing(*_):
        raise OSError(no_flock, os.strerror(no_flock))

    if no_flock:
        monkeypatch.setattr("fcntl.flock", missing)
    with claiming(Path("out")), ThreadPoolExecutor() as other:
        with pytest.raises(InputError, match="another run"):
            other.submit(write, "out").result()
        other.submit(write, "out2").result()
    write("out")
    assert everything() == ["out", "out2"]


@pytest.mark.parametrize("system", ["", pytest.param(NO_FLOCK, marks=posix)], ids=["", "no flock"])
def test_the_next_run_clears_what_a_killed_one_left(system):
    write("out.csv", "old")
    killed(f"{system}\nwith replacing(Path('out.csv')) as part: part.write_text('half'); die()")
    assert Path("out.csv").read_text() == "old"
    killed(f"{system}\nwith replacing(Path('out.csv')) as part: part.write_text('new')\ndie()")
    assert Path("out.csv").read_text() == "new"
    assert everything() == ["out.csv"]


@pytest.mark.parametrize("repeatable", [True, False])
def test_a_killed_stream_is_replaced_unasked_only_if_it_can_be_made_again(repeatable):
    killed(f"with growing(Path('out'), repeatable={repeatable}): die()")
    if not repeatable:
        with pytest.raises(InputError, match="exists"):
            write("out")
    write("out", overwrite=not repeatable)
    assert everything() == ["out"]


@pytest.mark.parametrize("name", ["n" * 251 + ".csv", "顔" * 83 + ".csv", "a." + "x" * 253])
def test_the_longest_names_are_written(name):
    write(name)
    assert everything() == [name]


@given(st.text("aé顔😀", min_size=1, max_size=255))
def test_names_beside_a_file_fit_and_stay_distinct(name):
    one, other = (beside(Path(name + last), ".checkpoint").name for last in "12")
    assert one != other
    assert len(one.encode()) <= 255


@pytest.mark.parametrize("moved", range(len(SET)))
def test_ctrl_c_while_a_set_moves_leaves_none_of_it(moved, monkeypatch):
    rename, steps = Path.rename, iter(range(moved + 1))

    def stopping(*paths):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        rename(*paths)

    monkeypatch.setattr(Path, "rename", stopping)
    with pytest.raises(KeyboardInterrupt):
        write_set()
    assert everything() == []


def test_a_set_that_was_killed_while_it_moved_is_refused_and_then_finished():
    write("out/deep/mine.txt")
    killed(f"""
rename = Path.rename
Path.rename = lambda old, new: die() if new.name == "z.pts" else rename(old, new)
with adding(Path("out")) as scratch:
    (scratch / "deep/er").mkdir(parents=True)
    for name in {SET}: (scratch / name).write_text("first")
""")
    assert Path("out/a.pts").exists()
    for folder in ".", "out", "out/deep":
        with pytest.raises(InputError, match="repeat the command"):
            next(list_files(folder, frozenset({".pts"})))
    write_set()
    assert [path.read_text() for path in list_files("out", frozenset({".pts"}))] == SET
    assert len(everything()) == len([*SET, "mine.txt", "out", "deep", "er"])


def test_a_set_replaces_nothing():
    write("out/z.pts", "mine")
    with pytest.raises(InputError, match="exists, and is not overwritten"):
        write_set()
    assert everything() == ["out", "out/z.pts"]
