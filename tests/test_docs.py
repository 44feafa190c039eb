"""The examples in the manual run, and print what it shows."""

import contextlib
import re
import runpy
import shlex
import shutil
import tomllib
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import chrest_sim

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs" / "fit-your-own-data.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?|(?<= )\.\d+")
SLOW = dict.fromkeys(["comparisons.md", "discovery.md"], pytest.mark.slow)

# A search takes another path on another processor, so of its output only the words must agree,
# and these figures, which any search should find.
SEARCHES = {"optimise", "results", "plan", "compare", "discover"}
STEADY = {
    "optimise": "sse-avg context 0.02835",
    "optimise study.toml": "69 ± 18 7% The best constant has 1,453.2",
    "optimise choices.toml": "learning_rate 0.18",
}


def plain(text):
    return " ".join(text.replace("─", "").split())


def check_command(run, line, shown):
    words = shlex.split(line, comments=True)[1:]
    status, out, err = run(*words)
    assert status == 0, err
    printed, promised = plain(f"{out} {err}"), [plain(each) for each in shown.splitlines()]
    assert STEADY.get(" ".join(words), "") in printed
    if words[0] in SEARCHES:
        printed, promised = NUMBER.sub("0", printed), [NUMBER.sub("0", each) for each in promised]
    assert [each for each in promised if each not in printed] == []
    if "-o" in words:
        assert Path(words[words.index("-o") + 1]).stat().st_size > 0


def check_page(page, run, capsys):
    names, text = {"__name__": "__main__"}, page.read_text("utf-8")
    if "games.pgn" in text:
        shutil.copy(ROOT / "tests" / "fixtures" / "network-2" / "games.pgn", ".")
    for language, code in BLOCK.findall(text):
        if file := re.match(r"# ([\w.]+)\n", code):
            check_draft(Path(file[1]), code)
            Path(file[1]).write_text(code, "utf-8")
        if language == "python":
            capsys.readouterr()
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
            for promised in re.findall(r"# prints (.*?)(?: \.\.\.)?$", code, re.MULTILINE):
                assert plain(promised) in plain(printed)
        for line, shown in COMMAND.findall(code):
            check_command(run, line, shown)


def check_draft(path, shown):
    """A study that a page shows after `init` is the draft, with its likely answers."""
    if path.exists():
        answered = re.sub(r'# (.*)\n.* = "\?\?\?"', r"\1", path.read_text("utf-8"))
        assert tomllib.loads(answered) == tomllib.loads(shown)


def write_trials():
    runpy.run_path(str(ROOT / "examples" / "simulate_trials.py"))


@pytest.fixture(scope="module")
def tutorials_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture
def tutorial(tutorials_folder, default_run, run, capsys):
    """Goes through the tutorial once, and gives each test a copy of the files that it leaves."""
    if not any(tutorials_folder.iterdir()):
        with contextlib.chdir(tutorials_folder):
            shutil.copy(default_run, "five-four.sqlite")
            write_trials()
            check_page(TUTORIAL, run, capsys)
    shutil.copytree(tutorials_folder, ".", dirs_exist_ok=True)


def pages(*, after_the_tutorial):
    found = []
    for page in PAGES:
        text = page.read_text("utf-8")
        code = "".join(code for _, code in BLOCK.findall(text))
        follows = re.search(r"five-four\.sqlite|study\.sqlite|init trials|optimise +#", code)
        if code and page != TUTORIAL and bool(follows) == after_the_tutorial:
            found.append(pytest.param(page, id=page.name, marks=SLOW.get(page.name, ())))
    return found


def test_the_tutorial_ends_with_the_paragraph_that_it_quotes(tutorial):
    quoted = re.search(r"^> (.*?)( …)?$", TUTORIAL.read_text("utf-8"), re.MULTILINE)[1]
    written = chrest_sim.write_up("study.sqlite")
    assert NUMBER.sub("0", quoted) in NUMBER.sub("0", written)


@pytest.mark.parametrize("page", pages(after_the_tutorial=True))
def test_examples_run_after_the_tutorial(page, tutorial, run, capsys, text_only):
    check_page(page, run, capsys)


@pytest.mark.parametrize("page", pages(after_the_tutorial=False))
def test_examples_run(page, run, capsys):
    check_page(page, run, capsys)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for file, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?(.*?)\)", page.read_text("utf-8")
        ):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_manual_is_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= 22_000


def test_the_notebook_goes_from_a_table_to_a_figure_with_a_progress_bar(monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    script = (ROOT / "examples" / "simulate_trials.py").read_text("utf-8")
    Path("simulate_trials.py").write_text(script.replace("range(1, 17)", "range(1, 5)"))
    notebook = nbformat.read(ROOT / "examples" / "from_csv_to_figure.ipynb", as_version=4)
    updates = []

    class Watcher(NotebookClient):
        def process_message(self, message, *place):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/html"])
            return super().process_message(message, *place)

    Watcher(notebook).execute()
    assert '<progress value="0.5"></progress> Generation 2 of 4' in "".join(updates)
    assert "<progress></progress> Fitting the population of context" in "".join(updates)
    assert updates[-1].startswith('<progress value="1.0"></progress> Finished')
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 1
    assert Path("learning.csv").exists()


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


def test_every_public_name_has_a_docstring_for_the_reference():
    for name in chrest_sim.__all__:
        member = getattr(chrest_sim, name)
        assert member.__name__ == name
        assert member.__doc__, name


def test_the_citation_names_this_version():
    assert f"version: {version('chrest-sim')}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
