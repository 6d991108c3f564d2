"""Print the figures of docs/benchmarks.md: all parts, or those that are named.

python benchmarks/run.py [alignment] [detection] [tracking] [breadth] [training]
"""

import sys
from importlib import import_module

from harness import machine

PARTS = ("alignment", "detection", "tracking", "breadth", "training")

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no part is called {min(unknown)}: choose from {', '.join(PARTS)}")
print(machine(), end="\n\n")
for part in sys.argv[1:] or PARTS:
    import_module(part).main()
