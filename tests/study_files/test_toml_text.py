"""What is written into a study file is read back as it was."""

import numpy as np
import pytest

from chrest_sim.data.toml_text import as_toml, parsed, toml_section

TEXTS = [
    "",
    "01",
    "1.0",
    "a.b c",
    "Zoë",
    'a,b\n\\,"\n',
    'a"b\\\n[search]\n#',
    '"""',
    "\nx\r\n'''\"",
    "\t\x7f\x1b",
]


@pytest.mark.parametrize("text", TEXTS)
def test_any_text_stays_text(text):
    entries = {"text": text, "list": [text], "table": {text: text}}
    assert parsed(toml_section("[t]", entries), "") == {"t": entries}


def test_values_are_written_as_the_manual_writes_them():
    value = {"a": ("1", np.float64(2), 0.5), "b": True, "c": {}, "left out": None}
    assert as_toml(value) == "{ a = [1, 2, 0.5], b = true, c = {} }"
