"""That each rewording still finds its operation. Other tests show that results stay the same."""

import re

import pytest

from lbf.compiler.targets import Target, machine_for
from lbf.exporting.libraries import module_for
from lbf.exporting.platforms import PLATFORMS


@pytest.mark.parametrize(
    ("name", "product", "slow"),
    [
        ("wasm", "i32x4.dot_i16x8_s", "i32x4.extmul_|f32x4.replace_lane"),
        ("linux-aarch64", "smlal", r"smull2?\t"),
        ("linux-x86_64", "pmaddwd", "pmulhw|pmuludq"),
    ],
)
def test_hot_loops_get_their_instructions(name, product, slow):
    platform = PLATFORMS[name]
    target = Target(platform.triple, platform.builds[0].cpu, platform.builds[0].features)
    assembly = machine_for(target).emit_assembly(module_for(target))
    functions = r"^_ZN3lbf\w*(?:_convolve|7regress)[\w.]*:.*?(?:^\.Lfunc_end|end_function)"
    hot = "".join(found := re.findall(functions, assembly, re.S | re.M))
    assert product in hot and not re.findall(slow, hot)
    if name == "wasm":  # `has_few_registers` has chosen 4 rows of 2 vectors
        assert min(each.count(product) for each in found if "_convolve" in each[:80]) == 8
