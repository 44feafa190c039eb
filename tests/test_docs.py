"""The examples in the manual run, and do what it says."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import chrest_sim

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def case(path):
    marks = [pytest.mark.slow] * (path.name in ("comparisons.md", "own_study.py"))
    return pytest.param(path, id=path.name, marks=marks)


@pytest.mark.parametrize("page", [case(p) for p in PAGES if BLOCK.search(p.read_text("utf-8"))])
def test_a_pages_examples_run(page, default_run, run, capsys):
    shutil.copy(default_run, "five-four.sqlite")
    names, text = {"__name__": "__main__"}, page.read_text("utf-8")
    if "simulate_trials.py" in text:
        runpy.run_path(str(ROOT / "examples" / "simulate_trials.py"))
    for language, code in BLOCK.findall(text):
        if file := re.match(r"# ([\w.]+)\n", code):
            Path(file[1]).write_text(code, "utf-8")
        if language == "python":
            capsys.readouterr()
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
            for promised in re.findall(r"# prints (.*)", code):
                assert promised in printed
            continue
        for line in re.findall(r"^\$ (.*)", code, re.MULTILINE):
            assert run(*shlex.split(line, comments=True)[1:])[0] == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


EXAMPLES = {
    "draw_network.py": "carries on from trial 60",
    "one_rule.py": "",
    "optimise_five_four.py": "sse-avg   context",
    "own_study.py": "context wins with sensitivity 4.00",
    "simulate_trials.py": "Wrote 1,092 trials",
    "step_through.py": "as a visual primitive",
}


@pytest.mark.parametrize("script", [case(p) for p in sorted((ROOT / "examples").glob("*.py"))])
def test_an_example_runs(script, default_run, capsys):
    shutil.copy(default_run, "five-four.sqlite")
    runpy.run_path(str(script), run_name="__main__")
    assert EXAMPLES[script.name] in capsys.readouterr().out


def test_the_tutorial_shows_the_example_theory():
    example = (ROOT / "examples" / "one_rule.py").read_text("utf-8")
    assert example in (ROOT / "docs" / "write-your-own-theory.md").read_text("utf-8")
    assert len(example.splitlines()) <= 30


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name in chrest_sim.__all__:
        assert getattr(chrest_sim, name).__name__ == name
        assert re.search(rf"`{name}\b", manual), name
