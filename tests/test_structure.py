"""Which parts of the package may import which."""

import ast
from pathlib import Path

import lbf
from lbf.kernels.disk_cache import is_keyed

PACKAGE = Path(lbf.__file__).parent
# A part imports only from the layers before its own.
LAYERS = [
    {"errors", "cached", "cores", "signals", "kernels"},
    {"runtime"},
    {"compiler"},
    {"geometry", "arrays"},
    {"formats"},
    {"parameters"},
    {"native"},
    {"stepwise"},
    {"model"},
    {"drawing"},
    {"evaluation", "tracking", "exporting"},
    {"training", "batch"},
    {"cli"},
    {"__init__", "__main__"},
]


def imports():
    """Pairs of a module and a name of lbf that it imports, be it inside a function."""
    for path in sorted(PACKAGE.rglob("*.py")):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{module} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (prefix + alias.name for alias in node.names)
                yield from ((module, name) for name in names if name.startswith("lbf."))


def test_imports_point_one_way():
    height = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    wrong = []
    for module, name in imports():
        own, other = module.split(".")[1], name.split(".")[1]
        if own != other and height[other] >= height[own]:
            wrong.append(f"{module} imports {name}")
    assert wrong == []


def test_kernels_import_only_what_the_compile_cache_hashes():
    """A constant or a part from anywhere else could change and leave the old kernel in use."""
    used = [(module, name) for module, name in imports() if is_keyed(module)]
    assert {module.split(".")[1] for module, _ in used} == {"kernels", "training"}
    assert [(module, name) for module, name in used if not name.startswith("lbf.kernels.")] == []


def test_all_kernels_are_where_the_compile_cache_keeps_them():
    compiling = {module for module, name in imports() if name.startswith("lbf.kernels.jit")}
    others = [module for module in compiling if not is_keyed(module)]
    assert others and [module for module in others if not module.startswith("lbf.runtime.")] == []


def test_the_runtime_imports_only_what_its_digest_covers():
    used = {name.split(".")[1] for module, name in imports() if module.startswith("lbf.runtime.")}
    assert used == {"kernels", "runtime"}
