"""Reads a table from files of any format, from a text, or from a DataFrame."""

import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from chrest_sim.core.errors import MAX_TABLE_ROWS, InputError, require_at_most, within
from chrest_sim.core.names import listed
from chrest_sim.core.text_files import read_bytes, read_text
from chrest_sim.data.column_names import is_pattern
from chrest_sim.data.entries import Labelled, entry_of, text_of
from chrest_sim.data.formats import delimited, json_lines, r_files, workbooks
from chrest_sim.data.formats.nested import Sought, tables_in, with_a_row_for_each_trial
from chrest_sim.data.formats.origins import matching_files
from chrest_sim.data.formats.parts import Part, likeness, part_of, stacked
from chrest_sim.data.spec import Origin, TableSpec
from chrest_sim.data.spelling import is_missing, label_key

Tables = dict[str, pd.DataFrame]


def _from_json(path: Path, origin: Origin) -> Tables:
    return tables_in(json_lines.value_of(read_text(path, origin.encoding)))


def _from_r(path: Path, origin: Origin) -> Tables:
    return tables_in(r_files.saved_in(read_bytes(path), origin.encoding))


def _from_spss_or_stata(path: Path, origin: Origin) -> Tables:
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


def _from_matlab(path: Path, origin: Origin) -> Tables:
    from scipy.io import loadmat

    if read_bytes(path).startswith(b"MATLAB 7.3"):
        raise InputError("It is of version 7.3. In MATLAB, save it again with '-v7'.")
    variables = loadmat(str(path), simplify_cells=True)
    # MATLAB's objects, of which a table is one, are in an undocumented workspace.
    found = tables_in({k: v for k, v in variables.items() if k != "None" and k[:2] != "__"})
    if not found and "__function_workspace__" in variables:
        raise InputError("It holds a MATLAB table. Save that by writetable, or after table2struct.")
    return found


Reader = Callable[[Path, Origin], Tables]
READERS: dict[str, Reader] = {
    **dict.fromkeys(workbooks.ENDINGS, workbooks.sheets_in),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _from_json),
    **dict.fromkeys((".rda", ".rdata", ".rds"), _from_r),
    **dict.fromkeys((".sav", ".zsav", ".dta"), _from_spss_or_stata),
    ".mat": _from_matlab,
}


def read_table(
    spec: TableSpec,
    name: str,
    folder: Path,
    wanted: Collection[str] = (),
    frame: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Stack a table's parts, unless a ``frame`` stands in. ``wanted`` columns may be looked for."""
    if frame is not None:
        require_at_most(MAX_TABLE_ROWS, len(frame), f"rows in the DataFrame {name}")
        named = frame.set_axis(pd.Index(list(frame.columns), dtype=object), axis=1)
        return stacked([part_of(named, f"the DataFrame {name}", Origin(fields=spec.fields), ())])
    parts = []
    rows, sought = 0, Sought(wanted, spec.outcome)
    for own in spec.parts or [spec]:
        # A part takes from its table what it does not say itself.
        keys = {key: getattr(own, key) or getattr(spec, key) for key in attrs.fields_dict(Origin)}
        origin = attrs.evolve(Origin(**keys), fields=spec.fields | own.fields)
        for title, part in _parts(origin, name, folder, sought):
            rows += len(part)
            require_at_most(MAX_TABLE_ROWS, rows, "rows in these files")
            parts.append((title, part))
    return stacked(parts)


def _parts(origin: Origin, name: str, folder: Path, sought: Sought) -> Iterator[Part]:
    wanted = sought.columns
    if (origin.file is None) == (origin.text is None):
        raise InputError("Give a file or a text, or pass a DataFrame by this name in Python.")
    if origin.file is None:
        if origin.sheet or origin.encoding:
            raise InputError("A text has no sheet or encoding. Leave those out.")
        name = f"the text of {name}"
        grid = delimited.grid_of(str(origin.text), name, origin, wanted)
        yield part_of(grid, name, origin, wanted)
        return
    for path, fields in matching_files(folder, origin.file):
        sheets = sheets_of(path, origin, sought)
        with within(path):
            meant = origin.sheets_among(sheets)
        stack = origin.sheet and origin.sheet not in sheets and is_pattern(origin.sheet)
        if len(meant) > 1 and not stack:
            likely = {sheet: likeness(sheets[sheet], origin, wanted) for sheet in meant}
            meant = {sheet: {} for sheet, each in likely.items() if each == max(likely.values())}
            if len(meant) > 1:
                raise InputError(
                    f"{path} has the data on several sheets: {listed(meant)}. Name one by "
                    "sheet = '...', or stack them by sheet = '{name}'."
                )
        for sheet, more in meant.items():
            own = attrs.evolve(origin, fields=origin.fields | fields | more)
            yield part_of(sheets[sheet], f"{path} [{sheet}]" if stack else f"{path}", own, wanted)


def sheets_of(path: Path, origin: Origin, sought: Sought) -> Tables:
    """Return a file's sheets or objects. One whose columns have no names is a grid, by line."""
    ending = path.suffix.lower()
    if ending.startswith(".edat"):
        raise InputError(f"{path} is E-Prime's own file. {delimited.E_PRIME_CURE}")
    if ending in READERS:
        data = read_bytes(path)
        # Many programs give the text that they export the name of a workbook.
        if ending not in workbooks.ENDINGS or data.startswith(workbooks.SIGNATURES):
            return _by_reader(READERS[ending], path, origin, sought)
    text = read_text(path, origin.encoding)
    if ending in workbooks.ENDINGS and re.match(r"\s*(<|MIME-Version)", text):
        raise InputError(f"{path} is a web page or XML. Open it in Excel, and save it as xlsx.")
    if json_lines.START.match(text):  # JATOS saves jsPsych's JSON as .txt
        return _by_reader(_from_json, path, origin, sought)
    if origin.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {origin.sheet!r}.")
    return {"": delimited.grid_of(text, str(path), origin, sought.columns)}


def _by_reader(read: Reader, path: Path, origin: Origin, sought: Sought) -> Tables:
    with within(path):
        try:
            tables = read(path, origin)
        except InputError:
            raise
        # Each library has errors of its own, and any at all for a damaged file.
        except Exception as error:
            cause = f"{error}".strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise InputError(f"It cannot be read as a {path.suffix} file: {cause:.200}.") from None
    if not tables:
        raise InputError(f"{path} has no rows of data.")
    found: Tables = {}
    for name, table in tables.items():
        found |= with_a_row_for_each_trial(table, name, sought, origin.sheet)
    return found
