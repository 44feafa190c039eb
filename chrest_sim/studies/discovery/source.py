"""Writes a discovered theory as a file of its own, by cutting down the code of all theories."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from chrest_sim.core.model.parameters import Integer, Real
from chrest_sim.core.model.response_stage import SUPPLIED
from chrest_sim.studies.discovery import learner
from chrest_sim.studies.discovery.learner import SWITCH, ModularLearner
from chrest_sim.studies.discovery.mechanisms import MECHANISMS, Structure, in_order, parameters_of

INDENT, WIDTH = "    ", 100
STEPS = {"check", "state", "workspace", "perceive", "start", "look", "respond", "learn", "describe"}
PUBLIC = (
    *("ArrayModel", "InputError", "StateTable", "attribute_weights", "dot", "from_stage"),
    *("integer", "real", "softmax", "theory"),
)
Lines = list[str]


def source_of(structure: Structure, values: Mapping[str, Any], remark: str = "") -> str:
    """Take a model's values, its switches among them. The ``remark`` heads the file."""
    lines = _methods()
    switches = SimpleNamespace(**values)
    while (cut := _with_a_branch_taken(lines, switches) or _with_less_unused(lines)) is not None:
        lines = cut
    sentences = (f"- {name}: {MECHANISMS[name].in_words(values)}." for name in in_order(structure))
    head = [
        "@theory",
        "class Found(ArrayModel):",
        f'{INDENT}"""A discovered theory, in which people do these things.\n',
        *(_filled(each, INDENT, f"{INDENT}  ") for each in sentences),
        f'{INDENT}"""\n',
        *([f'{INDENT}learns_from = ("reward",)'] if switches.with_rewards else []),
        f"{INDENT}deterministic = True\n",
        *_declarations(structure, values),
    ]
    body = re.sub(r"\n{3,}", "\n\n", "\n".join([*head, "", *lines[1:]])).rstrip()
    top = f'"""{_filled(remark)}\n"""\n\n' if remark else ""
    return f"{top}{_preamble(body)}\n\n\n{body}\n"


def _filled(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, WIDTH - 3, initial_indent=first, subsequent_indent=later)


def _methods() -> Lines:
    """Return the class with only its methods, and without annotations, as in the tutorial."""
    lines = inspect.getsource(ModularLearner).splitlines()
    methods = _of_kind(ast.FunctionDef, lines)
    for each in methods:
        names = ", ".join(argument.arg for argument in each.args.args)
        lines[each.lineno - 1] = f"{INDENT}def {each.name}({names}):"
    plain = (re.sub(r"^( +\w+): list\[Any\] =", r"\1 =", line) for line in lines)
    return ["class Found:", *list(plain)[methods[0].lineno - 1 :]]


def _of_kind(kind: Any, lines: Lines) -> list[Any]:
    """Return such nodes, the outer ones first."""
    return [node for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, kind)]


def _with_a_branch_taken(lines: Lines, switches: SimpleNamespace) -> Lines | None:
    """Replace the first test of switches by the lines that it leads to."""
    node = next((n for n in _of_kind(ast.If, lines) if SWITCH in ast.unparse(n.test)), None)
    if node is None:
        return None
    first, middle, last = node.lineno - 1, node.body[-1].end_lineno, node.end_lineno
    if eval(ast.unparse(node.test), {"self": switches}):
        kept = [line.removeprefix(INDENT) for line in lines[first + 1 : middle]]
    elif node.orelse and lines[middle].lstrip().startswith("elif"):
        kept = [lines[middle].replace("elif", "if", 1), *lines[middle + 1 : last]]
    else:
        kept = [line.removeprefix(INDENT) for line in lines[middle + 1 : last]]
    # This keeps the code legal until all its branches are taken.
    kept = kept or [" " * node.col_offset + "pass"]
    return [*lines[:first], *kept, *lines[last:]]


def _with_less_unused(lines: Lines) -> Lines | None:
    unused = {n for node in _unused(lines) for n in range(node.lineno - 1, node.end_lineno)}
    return [line for n, line in enumerate(lines) if n not in unused] if unused else None


def _unused(lines: Lines) -> Iterator[Any]:
    """Yield methods, entries of dicts and statements that nothing needs any more."""
    read = {ast.unparse(node) for node in _of_kind(ast.Attribute, lines)}
    for method in _of_kind(ast.FunctionDef, lines):
        is_called = method.name in STEPS or f"self.{method.name}" in read
        statements = {ast.unparse(each) for each in method.body}
        if not is_called or statements <= {"pass", "return {}", "super().check(design)"}:
            yield method
        nodes = list(ast.walk(method))
        names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        for node in nodes:
            if isinstance(node, ast.Pass):
                yield node
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                yield from () if node.targets[0].id in names else [node]
            elif isinstance(node, ast.Dict):
                owner = "seen" if method.name == "perceive" else "person"
                keys = (key for key in node.keys if isinstance(key, ast.Constant))
                yield from (key for key in keys if f"{owner}.{key.value!s}" not in read)


def _declarations(structure: Structure, values: Mapping[str, Any]) -> Iterator[str]:
    names = parameters_of(structure)
    for name in (each for each in names if each not in SUPPLIED):
        parameter, value = ModularLearner.parameters[name], values[name]
        if isinstance(parameter, Real):
            kind, call = ("int", "integer") if isinstance(parameter, Integer) else ("float", "real")
            arguments = [repr(value), f"valid={parameter.valid}".replace("000000.0", "e6")]
            arguments += [f"search={_around(value, parameter.search)}"] if parameter.search else []
        else:
            kind, call, arguments = "tuple", "attribute_weights", [f"default={tuple(value)}"]
        listed = ", ".join([*arguments, f'doc="{parameter.doc}"'])
        line = f"{INDENT}{name}: {kind} = {call}({listed})"
        folded = f"{INDENT}{name}: {kind} = {call}(\n{INDENT * 2}{listed}\n{INDENT})"
        yield line if len(line) <= WIDTH else folded
    yield f"\n{INDENT}# The response stage applies these to the strengths that respond gives."
    for name in (each for each in names if each in SUPPLIED):
        value = values[name]
        kind, value = (
            ("float", value) if isinstance(value, float) else ("tuple", value and tuple(value))
        )
        yield f'{INDENT}{name}: {kind} = from_stage("{name}", {value!r})'


def _around(value: float, search: tuple[float, float]) -> tuple[float, float]:
    """A range must hold the fitted value, which stimuli of other sizes can put beyond it."""
    return min(search[0], value), max(search[1], value)


def _preamble(body: str) -> str:
    """Return the imports and constants that some code needs."""
    used = {node.id for node in _of_kind(ast.Name, [body])}
    tools = ", ".join(sorted(used & {"combinations", "product"}))
    standard = ["import math"] if "math" in used else []
    standard += [f"from itertools import {tools}"] if tools else []
    own = ", ".join(name for name in PUBLIC if name in used)
    own = own if len(own) < WIDTH - 25 else f"(\n{_filled(own, INDENT, INDENT)}\n)"
    parts = ["\n".join(standard), "import numpy as np", f"from chrest_sim import {own}"]
    if "LIFETIMES" in used:
        parts.append(f"LIFETIMES = {learner.LIFETIMES}  # Of the memory traces, in trials.")
    return "\n\n".join(filter(None, parts))
