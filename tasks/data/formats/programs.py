"""Reads the files of R, SPSS, Stata and MATLAB, and JSON, each by its own library."""

import io
import json
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.tasks.data.entries import Labelled, entry_of
from chrest_sim.tasks.data.formats.nested import tables_in
from chrest_sim.tasks.data.formats.origin import Origin
from chrest_sim.tasks.data.formats.text_files import read_bytes, read_text

Tables = dict[str, pd.DataFrame]
_SPACE = re.compile(r"\s*")


def from_json_file(path: Path, origin: Origin) -> Tables:
    return from_json(read_text(path, origin.encoding))


def from_json(text: str) -> Tables:
    """Read one value, or one after another as in JSON lines. Text such as 011 stays text."""
    decoder, values, at = json.JSONDecoder(), [], len(text) - len(text.lstrip())
    while at < len(text):
        value, at = decoder.raw_decode(text, at)
        values.append(value)
        at = space.end() if (space := _SPACE.match(text, at)) else at
    return tables_in(values[0] if len(values) == 1 else values)


def from_r(path: Path, origin: Origin) -> Tables:
    import rdata

    with warnings.catch_warnings():
        # It warns of each class that it reads as its parent, such as a tibble.
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(read_bytes(path), extension=path.suffix.lower())
        # A saved workspace holds the user's functions too, which rdata cannot always convert.
        kinds, link = rdata.parser.RObjectType, parsed.object
        while link.info.type is kinds.LIST:
            saved, link = link.value
            if saved.info.type is kinds.CLO:
                saved.info.type = kinds.NILVALUE
        value = rdata.conversion.convert(parsed, default_encoding=origin.encoding or "utf-8")
    return tables_in(_without_r_classes(value))


def _without_r_classes(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_r_classes(each) for key, each in value.items()}
    # A matrix with names.
    value = value.to_pandas() if hasattr(value, "to_pandas") and value.ndim <= 2 else value
    if isinstance(value, pd.DataFrame) and not pd.api.types.is_numeric_dtype(value.index):
        return value.rename_axis(index="row.names")
    return value.rename_axis(index=None) if isinstance(value, pd.DataFrame) else value


def from_spss_or_stata(path: Path, origin: Origin) -> Tables:
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    table, about = read(io.BytesIO(read_bytes(path)), encoding=origin.encoding)
    for name, labels in about.variable_value_labels.items():
        known = {code: Labelled(entry_of(code), text.strip()) for code, text in labels.items()}
        table[name] = [known.get(code, code) for code in table[name]]
    return {"": table}


def from_matlab(path: Path, origin: Origin) -> Tables:
    from scipy.io import loadmat

    if read_bytes(path).startswith(b"MATLAB 7.3"):
        raise InputError("It is of version 7.3. In MATLAB, save it again with '-v7'.")
    variables = loadmat(str(path), simplify_cells=True)
    # MATLAB's objects, of which a table is one, are in an undocumented workspace.
    found = tables_in({k: v for k, v in variables.items() if k != "None" and k[:2] != "__"})
    if not found and "__function_workspace__" in variables:
        raise InputError("It holds a MATLAB table. Save that by writetable, or after table2struct.")
    return found
