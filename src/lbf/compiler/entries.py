"""LLVM functions that call the runtime's entry points, as C and as CPython would have them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lbf.runtime.entry import Address, Buffer, Entry

_BYTE, _I32, _I64, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_POINTER = _BYTE.as_pointer()
_BYTES = types.CPointer(types.uint8)
_NUMBA_TYPES = {int: types.int64, float: types.float64, Address: _BYTES, Buffer: _BYTES}
_C_TYPES = {int: _I32, float: _DOUBLE, Address: _POINTER}
_BUFFER_WORDS, _WITH_STRIDES = 10, 0x18  # the size of a Py_buffer, and PyBUF_STRIDES


class Wrapper:
    """Compiles an entry point, and wraps it in a module of its own. `library` has the rest."""

    def __init__(self, entry: Entry) -> None:
        source, self._entry = entry.function.py_func, entry
        self._kinds = list(source.__annotations__.values())[:-1]
        signature = types.int64(*(_NUMBA_TYPES[kind] for kind in self._kinds))
        entry.function.compile(signature)
        self._compiled = entry.function.overloads[signature.args]
        self.library, self._context = self._compiled.library, self._compiled.target_context
        self.module = self._context.create_module(source.__name__)
        if entry.language == "c":
            self._wrap_for_c(source.__name__)
        else:
            self._wrap_for_python(f"lbf_python_{source.__name__}")

    def _call(self, builder: Any, values: list[Any]) -> Any:
        """Nothing in the runtime raises, so Numba's status is not looked at."""
        callee = self._context.declare_function(self.module, self._compiled.fndesc)
        given = self._compiled.signature.args
        return self._context.call_conv.call_function(builder, callee, types.int64, given, values)[1]

    def _wrap_for_c(self, name: str) -> None:
        kind = ir.FunctionType(_I32, [_C_TYPES[each] for each in self._kinds])
        function = ir.Function(self.module, kind, name)
        builder = ir.IRBuilder(function.append_basic_block())
        values = [builder.sext(each, _I64) if each.type == _I32 else each for each in function.args]
        builder.ret(builder.trunc(self._call(builder, values), _I32))

    def _wrap_for_python(self, name: str) -> None:
        """A METH_FASTCALL function. It uses only CPython's stable ABI."""
        kind = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _I64])
        function = ir.Function(self.module, kind, name)
        builder, (_, given, count) = ir.IRBuilder(function.append_basic_block()), function.args
        values: list[Any] = []
        buffers: list[Any] = []

        def python(name: str, result: Any, *arguments: Any) -> Any:
            kind = ir.FunctionType(result, [each.type for each in arguments])
            return builder.call(cgutils.get_or_insert_function(self.module, kind, name), arguments)

        def release_buffers() -> None:
            for buffer in buffers:
                python("PyBuffer_Release", ir.VoidType(), buffer)

        def leave_on_error() -> None:
            with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, error())):
                release_buffers()
                builder.ret(_POINTER(None))

        def error() -> Any:
            return python("PyErr_Occurred", _POINTER)

        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", count, _I64(len(self._kinds)))):
            python("PyErr_BadArgument", _I32)
            builder.ret(_POINTER(None))
        for i, each in enumerate(self._kinds):
            argument = builder.load(builder.gep(given, [_I64(i)]))
            if each is Buffer:
                value = builder.bitcast(cgutils.alloca_once(builder, _I64, _BUFFER_WORDS), _POINTER)
                status = python("PyObject_GetBuffer", _I32, argument, value, _I32(_WITH_STRIDES))
                failed = builder.icmp_signed("<", status, _I32(0))
            elif each is float:
                value = python("PyFloat_AsDouble", _DOUBLE, argument)
                failed = builder.fcmp_ordered("==", value, _DOUBLE(-1))
            else:
                value = python("PyLong_AsLongLong", _I64, argument)
                failed = builder.icmp_signed("==", value, _I64(-1))
            with cgutils.if_unlikely(builder, failed):
                leave_on_error()
            values.append(builder.inttoptr(value, _POINTER) if each is Address else value)
            buffers += [value] * (each is Buffer)

        thread = None if self._entry.holds_gil else python("PyEval_SaveThread", _POINTER)
        result = self._call(builder, values)
        if thread:
            python("PyEval_RestoreThread", ir.VoidType(), thread)
        release_buffers()
        builder.ret(python("PyLong_FromLongLong", _POINTER, result))
