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
SLOW = dict.fromkeys(["comparisons.md", "discovery.md"], pytest.mark.slow)


# Each command in the manual says what the entry for its longest beginning here holds.
SAYS = {
    "simulate chrest --step": "Trial 160 of 160",
    "simulate chrest --set": "Participants: 20,000. Trials: 3,200,000.",
    "simulate chrest --archive": "chrest on five-four",
    "simulate chrest --experiment bugelski": "P(correct)",
    "simulate chrest --experiment chess-recall": "fixation 1 of 4",
    "simulate chrest --experiment boards.toml": "Participants: 200. Trials: 1,600.",
    "simulate context --set": '"trials_simulated": 16000',
    "simulate context --experiment next.toml": "context on next",
    "simulate perceptron": "Wrote 800 trials",
    "simulate one_rule.py --step": "tried another attribute",
    "simulate one_rule.py --set": "switching=0.8",
    "simulate rescorla-wagner --experiment bandit.toml": "Wrote 1,000 trials",
    "optimise choices.toml": "learning_rate 0.18",
    "network --after": "d1=1 → #1",
    "network": "Wrote",
    "optimise": "sse-avg context 0.02835",
    "optimise --algorithm": "unfinished",
    "optimise sorting.toml": "24 ± 11 20% The best constant has 931.1",
    "results": "Importance of parameters",
    "export paper.sqlite": "Wrote 200 rows",
    "export five-four.sqlite": "Wrote 288 rows",
    "export sorting.sqlite --comparison": "Wrote 2 rows",
    "export sorting.sqlite --people": "Wrote 32 rows",
    "list": "alcove",
    "list context": "sensitivity",
    "learn": "10,005 nodes",
    "learn games.pgn": "action links",
    "move": "Black plays",
    "recognise": "<Pf2 Pg2 Ph2 Kg1",
    "recall": "After 5 s: 65% right",
    "init": "Next: chrest-sim check",
    "check": "1,520 of 2,400",
    "discover": "repeat their own earlier",
    "report habits-discovery.sqlite": "Wrote",
    "simulate found.py": "Trial 160 of 160",
    "plan": "Participants needed to tell context from prototype",
}


def check_command(run, words):
    status, out, err = run(*words)
    assert status == 0, err
    beginnings = (each for each in SAYS if " ".join(words).startswith(each))
    assert SAYS[max(beginnings, key=len)] in " ".join(f"{out} {err}".split())
    if "-o" in words:
        assert Path(words[words.index("-o") + 1]).stat().st_size > 0


def pages(*, reading_the_default_run):
    texts = {page: page.read_text("utf-8") for page in PAGES}
    return [
        pytest.param(page, id=page.name, marks=SLOW.get(page.name, ()))
        for page, text in texts.items()
        if BLOCK.search(text) and ("five-four.sqlite" in text) == reading_the_default_run
    ]


@pytest.mark.parametrize("page", pages(reading_the_default_run=True))
def test_examples_run_on_the_default_archive(page, default_run, run, capsys):
    shutil.copy(default_run, "five-four.sqlite")
    check_page(page, run, capsys)


@pytest.mark.parametrize("page", pages(reading_the_default_run=False))
def test_examples_run(page, run, capsys):
    check_page(page, run, capsys)


def check_page(page, run, capsys):
    names, text = {"__name__": "__main__"}, page.read_text("utf-8")
    if "simulate_trials.py" in text:
        runpy.run_path(str(ROOT / "examples" / "simulate_trials.py"))
    if "games.pgn" in text:
        shutil.copy(ROOT / "tests" / "fixtures" / "network-2" / "games.pgn", ".")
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
            check_command(run, shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


EXAMPLES = {
    "draw_network.py": "carries on from trial 60",
    "optimise_five_four.py": "sse-avg   context",
    "own_study.py": "context wins with sensitivity 4.00",
    "simulate_trials.py": "Wrote 2,400 trials",
    "step_through.py": "as a visual primitive",
}


@pytest.mark.parametrize("script", EXAMPLES)
def test_an_example_runs(script, default_run, capsys):
    shutil.copy(default_run, "five-four.sqlite")
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert EXAMPLES[script] in capsys.readouterr().out


def test_the_only_other_example_is_the_theory_that_the_tutorial_shows_and_runs():
    assert {path.name for path in (ROOT / "examples").glob("*.py")} == {*EXAMPLES, "one_rule.py"}
    example = (ROOT / "examples" / "one_rule.py").read_text("utf-8")
    assert example in (ROOT / "docs" / "write-your-own-theory.md").read_text("utf-8")
    assert len(example.splitlines()) <= 30


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name in chrest_sim.__all__:
        assert getattr(chrest_sim, name).__name__ == name
        assert re.search(rf"`{name}\b", manual), name
