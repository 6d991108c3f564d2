"""Operations for kernels that are written in LLVM's terms, since Numba has none for them."""

import inspect
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


def primitive(describe: Callable[..., Any]) -> Any:
    """Make an intrinsic from a function of argument types.

    `describe` returns the result's type and `emit(context, builder, *values)`.
    """

    def typer(_: Any, *given: Any) -> Any:
        result, emit = describe(*given)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(context, builder, *values)
            return context.get_dummy_value() if result == types.void else value

        return result(*given), generate

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [context, *inspect.signature(describe).parameters.values()]
    vars(typer)["__signature__"] = inspect.Signature(parameters)
    typer.__name__ = describe.__name__
    return intrinsic(prefer_literal=True)(typer)
