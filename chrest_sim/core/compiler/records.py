"""Named numbers and arrays that compiled code reads as attributes, like ``person.weights``.

A record is a row of a table. Its type holds no shapes, so one compilation serves every design. Its
arrays are views that own nothing, so no references are counted, which would cost more than a trial.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numba.np.numpy_support import from_dtype

from chrest_sim.core.types import Ints

WORD = 8
REBOUND = "An array cannot be replaced. Write into it, as in person.weights[:] = new."


class Field(NamedTuple):
    """``shared`` puts it in a record's second row. The compiler knows a ``length`` above 0."""

    name: str
    dtype: str
    dimensions: int
    shared: bool = False
    length: int = 0


class RecordTable(NamedTuple):
    """Rows of words. ``layout`` holds each field's first word, followed by its shape."""

    fields: tuple[Field, ...]
    layout: Ints
    rows: Ints


def table_of(columns: Mapping[str, Any], rows: int, *, shared: bool = False) -> RecordTable:
    """Pack arrays whose first axis runs over the rows, or has one entry for them all."""
    # Single numbers come first, a word each, so that the compiler knows where they are.
    ordered = sorted(columns.items(), key=lambda pair: pair[1].ndim > 1)
    words = [-(-column[0].nbytes // WORD) for _, column in ordered]
    packed, fields, layout, first = np.zeros((rows, sum(words)), np.int64), [], [], 0
    for (name, column), size in zip(ordered, words, strict=True):
        fields.append(Field(name, column.dtype.str, column.ndim - 1, shared))
        layout += [first, *column.shape[1:]]
        part = packed[:, first : first + size].view(column.dtype)
        part[:, : column[0].size], first = column.reshape(len(column), -1), first + size
    return RecordTable(tuple(fields), np.array(layout, np.int64), packed)


class RecordType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: tuple[Field, ...], *, frozen: bool) -> None:
        super().__init__(name)
        self.frozen, self.size = frozen, 0
        self.fields: dict[str, tuple[Field, int]] = {}
        for field in fields:
            self.fields[field.name] = field, self.size
            self.size += 1 + field.dimensions

    def type_of(self, name: str) -> Any:
        field, _ = self.fields[name]
        number = from_dtype(np.dtype(field.dtype))
        if not field.dimensions:
            return number
        return types.Array(number, field.dimensions, "C", readonly=self.frozen)


class _RecordModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: RecordType) -> None:
        row = types.CPointer(types.int64)
        layout = types.UniTuple(types.int64, kind.size)
        super().__init__(manager, kind, [("own", row), ("shared", row), ("layout", layout)])


def record_type(name: str, fields: tuple[Field, ...], *, frozen: bool) -> RecordType:
    """Each is a class of its own, so that it can have methods. Its name must be unique."""
    kind = type(name, (RecordType,), {})
    register_model(kind)(_RecordModel)
    return kind(name, fields, frozen=frozen)  # type: ignore[no-any-return]


@intrinsic
def record(typing: Any, kind: Any, layout: Any, own: Any, shared: Any) -> Any:
    """Return the first row of ``own`` as a record, with its shared fields in that of another."""
    made = kind.instance_type

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = cgutils.create_struct_proxy(made)(context, builder)
        places, result.own, result.shared = (
            context.make_array(each)(context, builder, value).data
            for each, value in zip((layout, own, shared), arguments[1:], strict=True)
        )
        numbers = [builder.load(cgutils.gep(builder, places, n)) for n in range(made.size)]
        result.layout = cgutils.pack_array(builder, numbers, context.get_value_type(types.int64))
        return result._getvalue()

    return made(kind, layout, own, shared), code


@intrinsic
def moved(typing: Any, this: Any, table: Any, row: Any) -> Any:
    """Return a record like this one, at another row."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = cgutils.create_struct_proxy(this)(context, builder, arguments[0])
        rows = context.make_array(table)(context, builder, arguments[1])
        number = context.cast(builder, arguments[2], row, types.int64)
        first = builder.mul(number, builder.extract_value(rows.shape, 1))
        result.own = builder.gep(rows.data, [first])
        return result._getvalue()

    return this(this, table, row), code


@intrinsic
def unowned(typing: Any, given: Any) -> Any:
    """Return arrays, alone or in tuples, as views whose references are not counted.

    Their owner must outlive the views, as a caller's arguments do.
    """

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def view(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                parts = map(view, kind, cgutils.unpack_tuple(builder, value, len(kind)))
                return context.make_tuple(builder, kind, list(parts))
            if not isinstance(kind, types.Array):
                return value
            array = context.make_array(kind)(context, builder, value)
            array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
            return array._getvalue()

        return view(given, arguments[0])

    return given(given), code


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        return kind.type_of(name) if name in kind.fields else None


def _place(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    """Return a pointer to a field, and its shape."""
    field, at = kind.fields[name]
    this = cgutils.create_struct_proxy(kind)(context, builder, value)
    first, *shape = cgutils.unpack_tuple(builder, this.layout)[at : at + 1 + field.dimensions]
    if not shape:
        earlier = sum(f.shared == field.shared and n < at for f, n in kind.fields.values())
        first = first.type(earlier)
    shape = [first.type(field.length)] if field.length else shape
    number = context.get_data_type(from_dtype(np.dtype(field.dtype)))
    word = builder.gep(this.shared if field.shared else this.own, [first])
    return builder.bitcast(word, number.as_pointer()), shape


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    pointer, shape = _place(context, builder, kind, value, name)
    if not shape:
        return context.unpack_value(builder, kind.type_of(name), pointer)
    strides = [shape[0].type(np.dtype(kind.fields[name][0].dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind.type_of(name))(context, builder)
    context.populate_array(
        array, data=pointer, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


@lower_setattr_generic(RecordType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (kind, field), (this, value) = signature.args, arguments
    pointer, shape = _place(context, builder, kind, this, name)
    if not shape:
        context.pack_value(builder, field, value, pointer)
        return
    # Python carries out ``person.weights += step`` by setting the attribute to itself.
    given = context.make_array(field)(context, builder, value)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned("!=", given.data, pointer)):
        context.call_conv.return_user_exc(builder, ValueError, (REBOUND,))
