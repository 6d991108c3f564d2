"""The command line that the benchmark scripts share."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness import MODELS, machine
from measures import Finder
from peers import FINDERS, remembered

import lbf


@dataclass(frozen=True)
class Options:
    """names: the models' names or paths. peers: whether to measure them too. every: see `some`."""

    names: Sequence[str] = MODELS
    peers: bool = True
    every: int = 1

    @cached_property
    def models(self) -> dict[str, lbf.Model]:
        return {name: lbf.load(name) for name in self.names}

    @property
    def first_model(self) -> lbf.Model:
        return self.models[self.names[0]]

    def some(self, samples: Any) -> Any:
        """The samples to use: all, or a few for a trial."""
        return samples[:: self.every]

    def finders(self, *peers: str, timed: bool = False) -> dict[str, Finder]:
        """Each model's `find`, then those peers'. Unless `timed`, these answer from the cache."""
        theirs = {
            name: FINDERS[name]() if timed else remembered(name) for name in peers * self.peers
        }
        return {name: model.find for name, model in self.models.items()} | theirs


Section = Callable[[Options], None]


def main(about: str, usual: Sequence[Section], slow: Sequence[Section] = ()) -> None:
    """Run the sections that the command line names, or else the `usual` ones."""
    sections = {section.__name__: section for section in (*usual, *slow)}
    listing = "\n".join(
        f"  {name:16}{'(only if named) ' * (section in slow)}{section.__doc__.splitlines()[0]}"
        for name, section in sections.items()
    )
    parser = argparse.ArgumentParser(
        description=about,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("-m", "--model", action="append", help="a name or path; can be repeated")
    parser.add_argument("--no-peers", action="store_true", help="measure the models alone")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try 1 in N of the data")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(sections):
        parser.error(f"no section is called {min(unknown)}: choose from {', '.join(sections)}")
    if given.every < 1:
        parser.error("--every must be 1 or more")
    options = Options(given.model or MODELS, not given.no_peers, given.every)
    print(machine(), end="\n\n")
    for section in [sections[name] for name in given.sections] or usual:
        start = time.perf_counter()
        section(options)
        print(f"[{section.__name__}: {time.perf_counter() - start:.0f} s]\n", file=sys.stderr)
