"""Some rows of a record array, as a sequence for compiled code. Numba's own lists would hold copies of them."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.extending import intrinsic, lower_builtin, make_attribute_wrapper, models, overload, register_model


class _Iterator(types.SimpleIteratorType):
    def __init__(self, records: Any, rows: Any) -> None:
        self.members = [("records", records), ("rows", rows), ("index", types.EphemeralPointer(types.intp))]
        super().__init__(f"SelectionIterator({records}, {rows})", records.dtype)


class _Selection(types.SimpleIterableType):
    def __init__(self, records: Any, rows: Any) -> None:
        self.members = [("records", records), ("rows", rows)]
        super().__init__(f"Selection({records}, {rows})", _Iterator(records, rows))


@register_model(_Iterator)
@register_model(_Selection)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.members)


make_attribute_wrapper(_Selection, "records", "records")
make_attribute_wrapper(_Selection, "rows", "rows")


@intrinsic
def selection(typing_context: Any, records: Any, rows: Any) -> Any:
    """In compiled code, `records[rows]` as views. Both arrays must be contiguous, and the rows in range."""
    kind = _Selection(records, rows)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        made = context.make_helper(builder, kind)
        made.records, made.rows = arguments
        return impl_ret_borrowed(context, builder, kind, made._getvalue())

    return kind(records, rows), build


@overload(len, strict=False)
def _length(chosen: Any) -> Any:
    return (lambda chosen: len(chosen.rows)) if isinstance(chosen, _Selection) else None


@overload(bool, strict=False)
def _is_any(chosen: Any) -> Any:
    return (lambda chosen: len(chosen.rows) > 0) if isinstance(chosen, _Selection) else None


@overload(operator.getitem, strict=False, jit_options={"boundscheck": True})
def _item(chosen: Any, index: Any) -> Any:
    fits = isinstance(chosen, _Selection) and isinstance(index, types.Integer)
    return (lambda chosen, index: chosen.records[chosen.rows[index]]) if fits else None


@lower_builtin("getiter", _Selection)
def _start(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    chosen = context.make_helper(builder, signature.args[0], arguments[0])
    made = context.make_helper(builder, signature.return_type)
    made.records, made.rows = chosen.records, chosen.rows
    made.index = cgutils.alloca_once_value(builder, context.get_constant(types.intp, 0))
    return impl_ret_borrowed(context, builder, signature.return_type, made._getvalue())


@lower_builtin("iternext", _Iterator)
@iternext_impl(RefType.BORROWED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    records, rows = (
        context.make_array(kind)(context, builder, getattr(iterator, name))
        for name, kind in signature.args[0].members[:2]
    )
    index = builder.load(iterator.index)
    is_valid = builder.icmp_signed("<", index, rows.nitems)
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        result.yield_(builder.gep(records.data, [builder.load(builder.gep(rows.data, [index]))]))
        builder.store(builder.add(index, index.type(1)), iterator.index)
