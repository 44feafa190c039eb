"""Reads the stream that R's save and saveRDS write (R Internals, "Serialization Formats").

A workspace can be read only from end to end, so every type is stepped over, though only vectors
and lists are kept. The rdata package stops at the environments in a glm, and at raw vectors.
"""

import bz2
import gzip
import io
import lzma
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chrest_sim.core.errors import InputError
from chrest_sim.data.entries import Fault, as_texts

_UNPACKERS = {b"\x1f\x8b": gzip.decompress, b"BZ": bz2.decompress, b"\xfd7": lzma.decompress}
_INTEGER_NA = -(2**31)
_HAS_ATTRIBUTES, _HAS_TAG, _IS_LATIN_1, _IS_UTF_8 = 1 << 9, 1 << 10, 1 << 14, 1 << 15
_DAMAGED = "It is cut short or damaged. Save it again."
_ODD_COLUMN = Fault("R holds no plain vector there. Convert it by as.numeric or as.character.")
# R stores an object's type as a number.
_PAIRS = {2, 3, 5, 6, 17}  # pairlist, closure, promise, call, dots
_REFERABLE = {4, 22, 23, 247, 248, 249}  # environment, pointer, weak reference, packages
_WITHOUT_VALUE = {23, 25, 241, 242, *range(250, 255)}  # weak reference, S4 object, R's constants


@attrs.frozen(eq=False)
class RObject:
    """A vector's ``value`` is an array, with None or NaN for NA, and a pairlist's is a tuple."""

    value: Any = None
    attributes: dict[str, "RObject"] = attrs.field(factory=dict)

    def attribute(self, name: str) -> list[Any]:
        found = self.attributes.get(name, RObject()).value
        return [] if found is None else list(found)


def saved_in(data: bytes, encoding: str | None) -> Any:
    """Return the object of an .rds file, or those of a workspace by their names, as Python's."""
    file = io.BytesIO(_UNPACKERS.get(data[:2], bytes)(data))
    form = file.readline().strip()
    is_workspace = form.startswith(b"RD")
    if is_workspace:
        form = file.readline().strip()
    if form not in (b"X", b"A"):
        raise InputError("It is not as R saves data by default. Save it again by saveRDS.")
    stream = _Stream(file, encoding, is_text=form == b"A")
    if is_workspace:
        return {name: _in_python(each) for name, each in stream.named_items().items()}
    return _in_python(stream.item())


class _Stream:
    def __init__(self, file: io.BytesIO, encoding: str | None, *, is_text: bool) -> None:
        self._file = file
        self._is_text = is_text
        self._referable: list[RObject] = []
        version, _, _ = self._numbers(3, ">i4")
        native = self._bytes(self.integer()).decode() if version == 3 else ""
        self._encoding = encoding or (native if native.startswith("CP") else "utf-8")

    def integer(self) -> int:
        if self._is_text:
            return int(self._file.readline())
        return int.from_bytes(self._bytes(4), signed=True)

    def _bytes(self, count: int) -> bytes:
        if self._is_text:
            line = self._file.readline().strip().replace(rb"\?", b"?")
            data = line.decode("unicode_escape").encode("latin-1")
        else:
            data = self._file.read(count)
        if len(data) != count:
            raise InputError(_DAMAGED)
        return data

    def _numbers(self, count: int, stored_as: str) -> NDArray[Any]:
        kind = np.dtype(stored_as)
        if not self._is_text:
            return np.frombuffer(self._bytes(count * kind.itemsize), kind).astype(kind.type)
        lines = (self._file.readline().strip() for _ in range(count))
        missing = _INTEGER_NA if kind.kind == "i" else np.nan
        return np.array([missing if each == b"NA" else float(each) for each in lines], kind.type)

    def _string(self, flags: int) -> str | None:
        if (length := self.integer()) < 0:
            return None
        marked = {_IS_LATIN_1: "windows-1252", _IS_UTF_8: "utf-8"}
        encoding = marked.get(flags & (_IS_LATIN_1 | _IS_UTF_8), self._encoding)
        return self._bytes(length).decode(encoding, "backslashreplace")

    def _items(self, count: int) -> list[RObject]:
        return [self.item() for _ in range(count)]

    def named_items(self) -> dict[str, RObject]:
        return dict(self.item().value or ())

    def item(self, flags: int | None = None) -> RObject:
        """Read an object, of which the flags may have been read already."""
        flags = self.integer() if flags is None else flags
        match flags & 0xFF:
            case 255:  # reference to an earlier object
                return self._referable[(flags >> 8 or self.integer()) - 1]
            case 1:  # symbol
                self._referable.append(RObject(self._string(self.integer())))
                return self._referable[-1]
            case 238:  # alternative representation
                return RObject(self._expanded(), self.named_items())
            case kind if kind in _PAIRS:
                return RObject(tuple(self._pairs(flags)))
        return RObject(self._value(flags), self.named_items() if flags & _HAS_ATTRIBUTES else {})

    def _pairs(self, flags: int) -> Iterator[tuple[str, RObject]]:
        while flags & 0xFF in _PAIRS:
            if flags & _HAS_ATTRIBUTES:
                self.item()
            name = self.item().value if flags & _HAS_TAG else ""
            yield name, self.item()
            flags = self.integer()
        self.item(flags)

    def _value(self, flags: int) -> Any:
        """Read a vector or a list, and step over anything else."""
        kind = flags & 0xFF
        if kind in _REFERABLE:
            self._referable.append(RObject())
        match kind:
            case 10 | 13:  # logical, integer
                stored = self._numbers(self.integer(), ">i4")
                values = stored.astype(bool) if kind == 10 else stored
                missing = stored == _INTEGER_NA
                return np.where(missing, np.array(None), values) if missing.any() else values
            case 14:  # real
                return self._numbers(self.integer(), ">f8")
            case 16:  # character
                strings = [self._string(self.integer()) for _ in range(self.integer())]
                return np.array(strings, dtype=object)
            case 19 | 20:  # list, expression
                return self._items(self.integer())
            case 7 | 8 | 9:  # special function, built-in function, string
                self._string(flags)
            case 247 | 248 | 249:  # persistent name, package, namespace
                self.integer()
                self._items(self.integer())
            case 4:  # environment
                self.integer()
                self._items(4)
            case 15:  # complex
                self._numbers(2 * self.integer(), ">f8")
            case 24 if self._is_text:  # raw
                for _ in range(self.integer()):
                    self._file.readline()
            case 24:
                self._bytes(self.integer())
            case 22:  # pointer
                self._items(2)
            case 21:  # bytecode
                self.integer()
                self._skip_bytecode(kind)
            case _ if kind not in _WITHOUT_VALUE:
                raise InputError(_DAMAGED)
        return None

    def _expanded(self) -> Any:
        """Read a vector in an alternative representation, such as 1:72 as its length and ends."""
        form = self.item().value[0][1].value
        state = self.item().value
        if isinstance(state, tuple):
            state = state[0][1].value
        if form in ("compact_intseq", "compact_realseq"):
            count, first, step = state
            return first + step * np.arange(count)
        if form == "deferred_string":
            return np.array([None if pd.isna(each) else f"{each:.15g}" for each in state], object)
        return state if form.startswith("wrap_") else None

    def _skip_bytecode(self, kind: int) -> None:
        match kind:
            case 21:  # code, and then its constants
                self.item()
                for _ in range(self.integer()):
                    self._skip_bytecode(self.integer())
            case 244:  # the first of several uses of a constant
                self.integer()
                self._skip_bytecode(self.integer())
            case 243:  # a later use
                self.integer()
            case 2 | 6 | 239 | 240:  # pairlist or call: any attributes, a tag, and two halves
                self._items(2 if kind in (239, 240) else 1)
                self._skip_bytecode(self.integer())
                self._skip_bytecode(self.integer())
            case _:
                self.item()


def _in_python(saved: RObject) -> Any:
    """Return None for what is no data, such as a function, or a model with its copy of the data."""
    classes, names = saved.attribute("class"), as_texts(saved.attribute("names"))
    if "data.frame" in classes:
        return _frame(list(_columns(saved)), saved.attribute("row.names"))
    if isinstance(saved.value, np.ndarray):
        values = _array(saved)
        rows, columns = _names_of_matrix(saved)
        return _frame(list(zip(columns, values.T, strict=True)), rows) if columns else values
    if not isinstance(saved.value, list) or (classes and "call" in names) or "ggplot" in classes:
        return None
    elements = list(map(_element, saved.value))
    if not names:
        return elements
    return {name or str(n + 1): elements[n] for n, name in enumerate(names)}


def _element(saved: RObject) -> Any:
    """R has no scalars but vectors of one."""
    value = _in_python(saved)
    return value[0] if isinstance(value, np.ndarray) and value.shape == (1,) else value


def _array(saved: RObject) -> Any:
    values, classes = saved.value, saved.attribute("class")
    if "factor" in classes:
        levels = dict(enumerate(as_texts(saved.attribute("levels")), start=1))
        values = np.array([levels.get(code) for code in values.tolist()], dtype=object)
    elif "integer64" in classes:  # data.table keeps long ids in the bits of doubles.
        whole = values.view(np.int64)
        values = np.where(whole == np.iinfo(np.int64).min, np.array(None), whole)
    return values.reshape([int(each) for each in saved.attribute("dim")] or len(values), order="F")


def _names_of_matrix(saved: RObject) -> tuple[list[Any], list[str]]:
    names = [[] if each.value is None else list(each.value) for each in saved.attribute("dimnames")]
    return (names[0], as_texts(names[1])) if len(names) == 2 else ([], [])


def _columns(frame: RObject) -> Iterator[tuple[str, Any]]:
    """A matrix or data frame within one gives columns such as ``m.1``, as in write.csv."""
    for name, column in zip(as_texts(frame.attribute("names")), frame.value, strict=False):
        classes = column.attribute("class")
        if "data.frame" in classes:
            yield from ((f"{name}.{inner}", values) for inner, values in _columns(column))
        elif isinstance(column.value, list) and "POSIXlt" not in classes:
            yield name, pd.Series(list(map(_element, column.value)), dtype=object)
        elif not isinstance(column.value, np.ndarray):
            yield name, _ODD_COLUMN
        elif (values := _array(column)).size == len(values):
            yield name, values.ravel()
        else:
            matrix = values.reshape(len(values), -1, order="F")
            yield name, pd.Series(list(matrix), dtype=object)
            parts = _names_of_matrix(column)[1] or range(1, matrix.shape[1] + 1)
            yield from zip((f"{name}.{each}" for each in parts), matrix.T, strict=True)


def _frame(columns: list[tuple[str, Any]], row_names: list[Any]) -> pd.DataFrame | None:
    if not columns:
        return None
    series = [pd.Series(values) for _, values in columns]
    # Rows without names are stored as NA and their count.
    rows = abs(row_names[1]) if row_names[:1] == [None] else len(row_names) or len(series[0])
    # A list of a class of its own may hold its fields, and not a value for each row.
    cells = {n: each if len(each) == rows else _ODD_COLUMN for n, each in enumerate(series)}
    table = pd.DataFrame(cells, pd.RangeIndex(rows))
    table.columns = pd.Index([name for name, _ in columns], dtype=object)
    if row_names and isinstance(row_names[0], str):
        table.index = pd.Index(row_names, name="row.names")
    return table
