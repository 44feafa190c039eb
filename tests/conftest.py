import gc
import math
import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest
from people import RIVALS, exemplar_chances, sensitivities, trials_of, write_study

import chrest_sim

os.environ["MPLBACKEND"] = "agg"
pytest.register_assert_rewrite("chrest_sim.testing")

SHARED = Path(os.environ.get("CHREST_SIM_SHARED", Path(__file__).parents[2] / "shared")).resolve()
Group = namedtuple("Group", ["results", "archive", "trials"])
BROWSERS = {
    "chromium": (["chromium", "chromium-browser"], {"args": ["--disable-quic"]}),
    "firefox": (["firefox-esr", "firefox"], {"channel": "moz-firefox"}),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share a search or a browser in one process, so that it is started once.

    They come first, beside those that compile the theories which that search does not, so that
    the two processes seldom compile the same thing.
    """
    early = ["default_run", "test_contract", "test_catlearn", "test_python_rules", "test_plans"]
    groups = {}
    for item in items:
        shares = {"first_command", "browser"}.intersection(item.fixturenames)
        groups[item] = "default_run" if shares else item.path.stem
        item.add_marker(pytest.mark.xdist_group(groups[item]))
    items.sort(key=lambda item: [groups[item] != each for each in early])


def pytest_collection_finish():
    """Spare the collector from going through every library's objects, over and over."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def reference():
    folder = SHARED / "reference"
    if not folder.is_dir():
        pytest.skip("no reference outputs: set CHREST_SIM_SHARED to the folder that holds them")
    return folder


@pytest.fixture
def shared_data():
    folder = SHARED / "data"
    if not folder.is_dir():
        pytest.skip("no data sets: set CHREST_SIM_SHARED to the folder that holds them")
    return folder


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    """Processes take seconds to start and change no number. Their own tests ask for them."""
    monkeypatch.setattr("chrest_sim.studies.scoring.workers.WORTH_PROCESSES", math.inf)


@pytest.fixture(scope="session")
def first_command(tmp_path_factory):
    """The README's first command, at its full size: its archive, and what it printed."""
    folder = tmp_path_factory.mktemp("default")
    words = [sys.executable, "-m", "chrest_sim", "optimise", "--json"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
    return folder / "five-four.sqlite", done


@pytest.fixture(scope="session")
def default_run(first_command):
    return first_command[0]


@pytest.fixture(scope="session")
def group(tmp_path_factory):
    """Ten users of exemplars who differ, fitted by the context and the prototype theory."""
    folder = tmp_path_factory.mktemp("group")
    trials, archive = trials_of(exemplar_chances(sensitivities(10))), folder / "s.sqlite"
    results = chrest_sim.optimise(write_study(trials, RIVALS, folder), archive=archive)
    return Group(results, archive, trials)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command; gives its exit status, standard output and standard error."""
    from chrest_sim.cli import main

    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("chrest_sim.views.terminal.progress.FIRST_SILENCE_S", math.inf)

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["chrest-sim", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def text_only(monkeypatch):
    """A report's figures are plotted, but not laid out or rendered, which is slow."""
    monkeypatch.setattr("chrest_sim.views.figures.layout.make_room_for_text", lambda *_: None)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture(scope="session")
def default_report(default_run):
    return chrest_sim.report(default_run)


@pytest.fixture(scope="session")
def playwright():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as started:
        yield started


@pytest.fixture(scope="session", params=BROWSERS)
def browser(request, playwright):
    programs, options = BROWSERS[request.param]
    program = next(filter(None, map(shutil.which, programs)), None)
    if program is None:
        pytest.skip(f"{request.param} is not installed")
    return getattr(playwright, request.param).launch(executable_path=program, **options)


@pytest.fixture
def touch(browser):
    """Taps an element. In Firefox, Playwright's tap sends the page no event, so it clicks."""
    can_tap = browser.browser_type.name == "chromium"
    return lambda element: element.tap() if can_tap else element.click()


@pytest.fixture
def tab(browser):
    """Tests share one, as opening it takes longer than most of them.

    In Firefox, a tab that the Tab key has left takes no more keys, so it is replaced.
    """
    page = browser.contexts[0].pages[0] if browser.contexts else browser.new_page(has_touch=True)
    yield page
    if not page.evaluate("document.hasFocus()"):
        page.close()


@pytest.fixture
def visit(tab):
    """Opens a file, and afterwards holds it to no error and no request for anything else."""
    trouble, opened = [], []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error.message),
        "request": lambda r: r.url.startswith(("data:", *opened)) or trouble.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(path, width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        opened.append(Path(path).resolve().as_uri())
        tab.goto(opened[-1])
        return tab

    yield open_page
    tab.emulate_media(media="null")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    assert trouble == []
