"""Reads the files of R, SPSS, Stata and MATLAB, and JSON."""

import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.tasks.data.entries import Labelled, entry_of, text_of
from chrest_sim.tasks.data.formats import json_lines, r_objects, r_stream
from chrest_sim.tasks.data.formats.nested import tables_in
from chrest_sim.tasks.data.formats.origin import Origin
from chrest_sim.tasks.data.formats.text_files import read_bytes, read_text
from chrest_sim.tasks.data.spelling import is_missing, label_key

Tables = dict[str, pd.DataFrame]


def from_json(path: Path, origin: Origin) -> Tables:
    return tables_in(json_lines.value_of(read_text(path, origin.encoding)))


def from_r(path: Path, origin: Origin) -> Tables:
    saved = r_stream.saved_in(read_bytes(path), origin.encoding)
    if isinstance(saved, dict):
        return tables_in({name: r_objects.in_python(each) for name, each in saved.items()})
    return tables_in(r_objects.in_python(saved))


def from_spss_or_stata(path: Path, origin: Origin) -> Tables:
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    table, about = read(io.BytesIO(read_bytes(path)), encoding=origin.encoding)
    for name, stored_as in about.readstat_variable_types.items():
        if stored_as == "float" and table[name].dtype == float:
            table[name] = table[name].astype("float32")
    for name, labels in about.variable_value_labels.items():
        table[name] = _labelled(table[name], labels)
    return {"": table}


def _labelled(codes: "pd.Series[Any]", labels: Mapping[Any, str]) -> list[Any]:
    """Two codes stay two values, though they have one label, or one is labelled as the other."""
    given = {code: text.strip() for code, text in labels.items() if text.strip()}
    names = {code: text_of(entry_of(code)) for code in codes.dropna().unique()} | given
    uses = Counter(label_key(name) for name in names.values() if not is_missing(name))
    known = {
        code: Labelled(entry_of(code), name, is_shared=uses[label_key(name)] > 1)
        for code, name in names.items()
        if code in given or uses[label_key(name)] > 1
    }
    return [known.get(code, code) for code in codes.to_numpy()]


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
