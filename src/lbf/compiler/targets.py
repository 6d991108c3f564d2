"""Making machine code of the portable IR, for this CPU or another."""

import os
from typing import Any, NamedTuple

from llvmlite import binding as llvm

PYTHON_PREFIX, C_PREFIX = "lbf_python_", "lbf_"
PYTHON_CALLS = (
    *("PyBuffer_Release", "PyObject_GetBuffer", "PyErr_BadArgument", "PyErr_Occurred"),
    *("PyEval_RestoreThread", "PyEval_SaveThread"),
    *("PyFloat_AsDouble", "PyLong_AsLongLong", "PyLong_FromLongLong"),
)
_OURS = "_ZN3lbf"  # how Numba's names of our functions begin
# The modules that nearly all time is spent in. The rest is optimised for size, which more than
# halves the code and the wait for it.
_HOT = ["cascade", "channels", "convolution", "frames", "network", "pixels", "scan", "trees"]
_FOR_SPEED = tuple(f"{_OURS}7kernels{len(name)}{name}" for name in _HOT)


class Target(NamedTuple):
    """In LLVM's words. jit: whether the code is for loading into a running Python."""

    triple: str
    cpu: str = "generic"
    features: str = ""
    jit: bool = False

    @property
    def is_wide(self) -> bool:
        """Whether it has 32 vector registers of 512 bits."""
        return "+avx512bw" in self.features


def host() -> Target:
    """This process's CPU, or the one that Numba is told to compile for."""
    triple = llvm.get_process_triple()
    if cpu := os.environ.get("NUMBA_CPU_NAME"):
        return Target(triple, cpu, os.environ.get("NUMBA_CPU_FEATURES", ""), jit=True)
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot ask every system
        features = ""
    return Target(triple, llvm.get_host_cpu_name(), features, jit=True)


def machine_for(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # For loading, these are the choices that Numba makes.
    architecture = llvm.Target.from_triple(target.triple)
    family = architecture.name
    loaded = "static" if family.startswith("x86") else "pic" if "ppc" in family else "default"
    return architecture.create_target_machine(
        target.cpu,
        target.features,
        opt=3,
        reloc=loaded if target.jit else "static" if "wasm" in family else "pic",
        codemodel="jitdefault" if target.jit else "small",
        jit=target.jit,
    )


def prepare(portable: bytes) -> bytes:
    """Bitcode with the entry points for Python, optimised for no CPU in particular.

    All 64-bit targets lay its data out alike. The hot loops are written with vectors, and the rest
    get 128 bits. Optimising again for each CPU would triple the wait, for no measurable gain.
    """
    target = Target(llvm.get_process_triple(), jit=True)
    return _optimised(portable, target).as_bitcode()


def specialise(prepared: bytes, target: Target) -> bytes:
    """An object file, for loading into Python."""
    machine = machine_for(target)
    return machine.emit_object(_parse(prepared, target, machine))


def for_c(portable: bytes, target: Target) -> Any:
    """An optimised module with the entry points for C."""
    return _optimised(portable, target)


def _parse(bitcode: bytes, target: Target, machine: Any) -> Any:
    module = llvm.parse_bitcode(bitcode, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    return module


def _is_entry(name: str, target: Target) -> bool:
    for_python = name.startswith(PYTHON_PREFIX)
    return for_python if target.jit else name.startswith(C_PREFIX) and not for_python


def _optimised(portable: bytes, target: Target) -> Any:
    machine = machine_for(target)
    module = _parse(portable, target, machine)
    for value in (*module.functions, *module.global_variables):
        if not (value.is_declaration or _is_entry(value.name, target)):
            value.linkage = "internal"
    for function in module.functions:
        inlined = b"alwaysinline" in b" ".join(function.attributes)
        if function.name.startswith(_OURS) and not inlined:
            function.add_function_attribute("noinline")
            if not function.name.startswith(_FOR_SPEED):
                function.add_function_attribute("optsize")
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module
