"""What is not compiled in a user's code, and why, in their own terms."""

import linecache
import operator
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numba import types
from numba.core import ir
from numba.core.errors import TypingError

from chrest_sim.core.compiler.records import RecordType

LOSES = "would drop a fraction. Start what holds it as 0.0, or write int(...)"
_NUMBERS = types.Boolean, types.Integer, types.Float, types.Complex
_REASONS = {
    r"Refused: (.*)": r"\1",
    r"global name 'super'": "super() is not compiled; write Parent.method(self, ...)",
    r"global name '(\w+)'": r"\1 is not a number, a tuple, an array or a plain function of yours",
    r"Unknown attribute '(\w+)'": r"\1 is not declared, or is not a plain method or one of numpy's",
    r"Cannot resolve setattr: .*\.(\w+) =": r"\1 is not declared",
    r"format spec in f-strings": "numbers cannot be formatted here; do that in explain",
    r"yield in a closure": "a generator is not compiled; write a loop",
    r"reflected list": "a list from outside is not compiled; make it a tuple or an array",
    r"Cannot unify .* for '([A-Za-z_]\w*)": r"\1 is given values of different kinds",
    r"axis=|'axis'": "few functions but sum are compiled with an axis; write a loop",
    r"function (matmul|dot)": "this product needs floats on both sides, and two dimensions at most",
}


def refuse_surprises(typed: Any) -> None:
    """Refuse what numba would do otherwise than it reads, without a word."""
    kinds = typed.typemap
    for step in (step for block in typed.blocks.values() for step in block.body):
        if isinstance(step, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            target, value = kinds[step.target.name], kinds[step.value.name]
            if isinstance(target, RecordType):
                if target.frozen:
                    raise TypingError(f"Refused: {step.attr} cannot be changed", step.loc)
                target = target.type_of(step.attr)
            if 0 <= _breadth(target) < _breadth(value):
                raise TypingError(f"Refused: this {LOSES}", step.loc)
        power = getattr(step, "value", None)
        if isinstance(power, ir.Expr) and power.op.endswith("binop"):
            whole = all(0 <= _breadth(kinds[each.name]) <= 1 for each in (power.lhs, power.rhs))
            exponent = getattr(kinds[power.rhs.name], "literal_value", -1)
            if power.fn in (operator.pow, operator.ipow) and whole and exponent < 0:
                cure = "a whole number's power may be cut to 0; write it like 2.0 ** n"
                raise TypingError(f"Refused: {cure}", step.loc)


def _breadth(kind: Any) -> int:
    kind = getattr(kind, "dtype", getattr(kind, "type", kind))
    return next((n for n, each in enumerate(_NUMBERS) if isinstance(kind, each)), -1)


def in_the_users_terms(error: Exception, own_files: Iterable[str]) -> str:
    text, files = re.sub(r"\x1b\[\d*m", "", str(error)), {Path(f).name: f for f in own_files}
    reasons = (m.expand(why) for said, why in _REASONS.items() if (m := re.search(said, text)))
    reason = next(reasons, "numba cannot do this with these kinds of value; try a plain loop")
    for path, line in re.findall(r'(?:File "|from )(.+?)(?:", line | \()(\d+)', text):
        if file := files.get(Path(path).name):
            linecache.checkcache(file)
            source = linecache.getline(file, int(line)).strip()
            return f"{Path(file).name}, line {line}{source and f' ({source})'}: {reason}"
    return reason
