"""Every use of Numba's private names, apart from the one type in `selection`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload_attribute, overload_method

# The addresses of a generator's C struct, of its bit generator and of itself.
Handle = tuple[int, int, int]

_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")
_GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


def handle_of(rng: np.random.Generator) -> Handle:
    """A generator as a kernel takes it. The caller must keep `rng` alive during the call.

    Numba runs Python code to unpack a `Generator` argument, and crashes if a signal's handler raises there.
    """
    bits = rng.bit_generator
    return bits.ctypes.bit_generator.value, id(bits), id(rng)


@intrinsic
def generator_at(typing_context: Any, handle: Any) -> Any:
    """In compiled code, the generator that has this handle."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        struct, bits_object, generator_object = cgutils.unpack_tuple(builder, arguments[0])
        words = builder.inttoptr(struct, context.get_value_type(types.uintp).as_pointer())
        bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
        # In the order of NumPy's bitgen_t.
        for i, name in enumerate(("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")):
            setattr(bits, name, builder.load(cgutils.gep(builder, words, i)))
        bits.state_address, bits.parent = bits.state, builder.inttoptr(bits_object, bits.parent.type)
        generator = cgutils.create_struct_proxy(_GENERATOR)(context, builder)
        generator.bit_generator = bits._getvalue()
        generator.parent = builder.inttoptr(generator_object, generator.parent.type)
        return generator._getvalue()

    return _GENERATOR(handle), build


def jit_arguments(jitted: Any) -> tuple[Callable[..., Any], list[Any] | None, dict[str, Any]]:
    """The function, the signatures if any were given, and the options that `jit` made this from."""
    signatures = None if jitted._can_compile else list(jitted.nopython_signatures)
    return jitted.py_func, signatures, {**jitted.targetoptions, "locals": jitted.locals}


@intrinsic
def borrowed(typing_context: Any, value: Any) -> Any:
    """In compiled code, the same array or tuple of arrays with no reference count. The caller must keep it alive.

    A user's rule counts references, and each count is an atomic instruction for each array in each call.
    """

    def uncounted(context: Any, builder: Any, kind: Any, given: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            parts = zip(kind, cgutils.unpack_tuple(builder, given), strict=True)
            return context.make_tuple(builder, kind, [uncounted(context, builder, *part) for part in parts])
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, given)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        return given

    return value(value), lambda context, builder, _, arguments: uncounted(context, builder, value, arguments[0])


def share_methods(base: type, **compiled: Callable) -> None:
    """Let compiled code use the methods and properties of named tuples that derive from `base`.

    Those in `compiled` stand in for Python's.
    """
    for name, member in (dict(vars(base)) | compiled).items():
        function = member.fget if isinstance(member, property) else member
        if name.startswith("_") or not callable(function):
            continue

        def choose(*arguments: Any, _function: Any = function, **keywords: Any) -> Any:
            return _function if issubclass(arguments[0].instance_class, base) else None

        register = overload_attribute if isinstance(member, property) else overload_method
        options = {"forceinline": name not in compiled, "error_model": "numpy"}
        register(types.BaseNamedTuple, name, jit_options=options)(functools.wraps(function)(choose))
