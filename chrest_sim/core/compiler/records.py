"""Named numbers and arrays that compiled code reads as attributes, like ``person.weights``.

A record is a row of a table. Its type holds no shapes, so one compilation serves every design. Its
arrays are views that own nothing, so no references are counted, which would cost more than a trial.

numba takes a structure apart at every call and assignment, and that is slow to compile. So it is
told that the values here are primitive.
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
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
_WORD_TYPE = ir.IntType(8 * WORD)


class Field(NamedTuple):
    """``shared`` puts it in a record's second row. The compiler knows a ``length`` above 0."""

    name: str
    dtype: str
    dimensions: int
    shared: bool = False
    length: int = 0


class RecordTable(NamedTuple):
    """``starts`` has each field's first word. ``layout`` has each array's, and then its shape."""

    fields: tuple[Field, ...]
    starts: dict[str, int]
    layout: Ints
    rows: Ints


def table_of(columns: Mapping[str, Any], rows: int, *, shared: bool = False) -> RecordTable:
    """Pack arrays whose first axis runs over the rows, or has one entry for them all."""
    # Single numbers come first, a word each, so that the compiler knows where they are.
    ordered = sorted(columns.items(), key=lambda pair: pair[1].ndim > 1)
    words = [-(-column[0].nbytes // WORD) for _, column in ordered]
    packed = np.zeros((rows, sum(words)), np.int64)
    fields, starts, layout, first = [], {}, [], 0
    for (name, column), size in zip(ordered, words, strict=True):
        fields.append(Field(name, column.dtype.str, column.ndim - 1, shared))
        if column.ndim > 1:
            layout += [first, *column.shape[1:]]
        part = packed[:, first : first + size].view(column.dtype)
        part[:, : column[0].size] = column.reshape(len(column), -1)
        starts[name], first = first, first + size
    return RecordTable(tuple(fields), starts, np.array(layout, np.int64), packed)


class RecordType(types.Type):  # type: ignore[misc]
    """Its value is pointers to its own row and to its shared one, followed by the layout.

    Each field comes with its place: a number's in its row, or an array's in that value.
    """

    def __init__(self, name: str, fields: tuple[Field, ...], *, frozen: bool) -> None:
        super().__init__(name)
        self.frozen = frozen
        self.parts = [_WORD_TYPE.as_pointer()] * 2
        self.fields: dict[str, tuple[Field, int]] = {}
        for field in fields:
            if field.dimensions:
                self.fields[field.name] = field, len(self.parts)
                self.parts += [_WORD_TYPE] * (1 + field.dimensions)
            else:
                row = [each for each in fields if each.shared == field.shared]
                self.fields[field.name] = field, row.index(field)

    def type_of(self, name: str) -> Any:
        field, _ = self.fields[name]
        number = from_dtype(np.dtype(field.dtype))
        if not field.dimensions:
            return number
        return types.Array(number, field.dimensions, "C", readonly=self.frozen)


class _Borrowed(types.Type):  # type: ignore[misc]
    """A named tuple that is handed on by its address."""

    def __init__(self, whole: Any) -> None:
        super().__init__(f"borrowed {whole.fields} of {whole}")
        self.whole = whole
        self.fields = dict(zip(whole.fields, whole, strict=True))

    def type_of(self, name: str) -> Any:
        return _unowned_type(self.fields[name])


@register_model(_Borrowed)
def _borrowed_model(manager: Any, kind: _Borrowed) -> Any:
    return models.PrimitiveModel(manager, kind, manager[kind.whole].get_value_type().as_pointer())


def _record_model(manager: Any, kind: RecordType) -> Any:
    return models.PrimitiveModel(manager, kind, ir.LiteralStructType(kind.parts))


def record_type(name: str, fields: tuple[Field, ...], *, frozen: bool) -> RecordType:
    """Each is a class of its own, so that it can have methods. Its name must be unique."""
    kind = type(name, (RecordType,), {})
    register_model(kind)(_record_model)
    return kind(name, fields, frozen=frozen)  # type: ignore[no-any-return]


@intrinsic
def record(typing: Any, kind: Any, layout: Any, own: Any, shared: Any) -> Any:
    """Return the first row of ``own`` as a record, with its shared fields in that of another."""
    made = kind.instance_type

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places, *rows = (
            context.make_array(each)(context, builder, value).data
            for each, value in zip((layout, own, shared), arguments[1:], strict=True)
        )
        numbers = (cgutils.gep(builder, places, n) for n in range(len(made.parts) - len(rows)))
        return cgutils.pack_struct(builder, [*rows, *map(builder.load, numbers)])

    return made(kind, layout, own, shared), code


@intrinsic
def moved(typing: Any, this: Any, table: Any, row: Any) -> Any:
    """Return a record like this one, at another row."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = context.make_array(table)(context, builder, arguments[1])
        number = context.cast(builder, arguments[2], row, types.int64)
        first = builder.mul(number, builder.extract_value(rows.shape, 1))
        return builder.insert_value(arguments[0], builder.gep(rows.data, [first]), 0)

    return this(this, table, row), code


@intrinsic
def unowned(typing: Any, given: Any) -> Any:
    """Return arrays, alone or in tuples, as views whose references are not counted.

    Their owner must outlive the views, as a caller's arguments do. A named tuple keeps only its
    attributes, and cannot be returned.
    """

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _unowned_value(context, builder, given, arguments[0])

    return _unowned_type(given)(given), code


def _unowned_type(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return _Borrowed(kind)
    return types.Tuple([*map(_unowned_type, kind)]) if isinstance(kind, types.BaseTuple) else kind


def _unowned_value(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return cgutils.alloca_once_value(builder, value)
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        views = [_unowned_value(context, builder, *part) for part in parts]
        return context.make_tuple(builder, _unowned_type(kind), views)
    if isinstance(kind, types.Array):
        return context.data_model_manager[kind].set(
            builder, value, value.type.elements[0](None), "meminfo"
        )
    return value


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key: Any = RecordType

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return kind.type_of(name) if name in kind.fields else None


@infer_getattr
class _BorrowedAttributes(_Attributes):
    key = _Borrowed


@lower_getattr_generic(_Borrowed)
def _get_borrowed(context: Any, builder: Any, kind: _Borrowed, value: Any, name: str) -> Any:
    part = builder.load(cgutils.gep_inbounds(builder, value, 0, kind.whole.fields.index(name)))
    return _unowned_value(context, builder, kind.fields[name], part)


def _place(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    """Return a pointer to a field, and its shape."""
    field, at = kind.fields[name]
    first = builder.extract_value(value, at) if field.dimensions else _WORD_TYPE(at)
    shape = [builder.extract_value(value, at + 1 + axis) for axis in range(field.dimensions)]
    number = context.get_data_type(from_dtype(np.dtype(field.dtype)))
    word = builder.gep(builder.extract_value(value, int(field.shared)), [first])
    pointer = builder.bitcast(word, number.as_pointer())
    return pointer, [_WORD_TYPE(field.length)] if field.length else shape


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    pointer, shape = _place(context, builder, kind, value, name)
    if not shape:
        return context.unpack_value(builder, kind.type_of(name), pointer)
    strides = [_WORD_TYPE(np.dtype(kind.fields[name][0].dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    model = context.data_model_manager[kind.type_of(name)]
    array = model.get_value_type()(None)
    array = model.set(builder, array, pointer, "data")
    array = model.set(builder, array, reduce(builder.mul, shape), "nitems")
    array = model.set(builder, array, strides[-1], "itemsize")
    array = model.set(builder, array, cgutils.pack_array(builder, shape), "shape")
    return model.set(builder, array, cgutils.pack_array(builder, strides), "strides")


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
