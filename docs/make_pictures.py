"""Makes the manual's pictures afresh. It needs the ``dev`` extra and Chromium, and takes minutes.

Usage: python docs/make_pictures.py [GROUP]...
"""

import io
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from chrest_sim import (
    Chrest,
    Run,
    five_four,
    learn,
    optimise,
    plan,
    plot_power,
    plot_predictions,
    plot_recall,
    report,
    reproduce,
    save_network,
    save_replay,
)
from chrest_sim.views.terminal.stepping import Screen, Stepper

PICTURES = Path(__file__).resolve().parent / "pictures"
POSITION = "r4rk1/pp2qppp/2n1bn2/3p4/3P4/2NB1N2/PP1Q1PPP/2R2RK1"
TERMINAL = (
    '<!doctype html><meta charset="utf-8"><body style="margin: 0"><pre style="display: '
    "inline-block; margin: 0; padding: 1em; font: 14px/1.2 'DejaVu Sans Mono', monospace; "
    'color: {foreground}; background: {background}">{code}</pre>'
)


def photograph(page, name, *words):
    """Run a command, and picture the end of what it prints."""
    environment = os.environ | {"COLUMNS": "80", "FORCE_COLOR": "1"}
    command = [sys.executable, "-m", "chrest_sim", *words]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    on_screen(page, name, words, Text.from_ansi(done.stdout))


def on_screen(page, name, words, shown):
    camera = Console(file=io.StringIO(), width=80, height=32, color_system="truecolor", record=True)
    camera.print(f"$ chrest-sim {' '.join(words)}", shown, sep="\n", highlight=False)
    page.set_content(camera.export_html(theme=MONOKAI, code_format=TERMINAL, inline_styles=True))
    page.locator("pre").screenshot(path=PICTURES / name)


def one_step():
    stepper = Stepper(lambda: Run(Chrest(), five_four()))
    for _ in range(34):
        stepper.next()
    return Screen(stepper)


def watching(page):
    save_replay(Run(Chrest(), five_four()), "replay.html")
    page.goto(Path("replay.html").resolve().as_uri())
    page.locator("#trial").fill("54")
    page.get_by_role("button", name="Fit").click()
    page.screenshot(path=PICTURES / "replay.png")
    on_screen(page, "step.png", ["simulate", "chrest", "--step"], one_step())


def searching(page):
    photograph(page, "optimise.png", "optimise")


def tutorial(page):
    runpy.run_path(str(PICTURES.parents[1] / "examples" / "simulate_trials.py"))
    text = (PICTURES.parent / "fit-your-own-data.md").read_text("utf-8")
    study = text.partition("```toml")[2].partition("```")[0]
    Path("study.toml").write_text(study)
    optimise("study.toml")
    ax = plot_predictions("study.sqlite", "log-likelihood-choices")
    ax.figure.savefig(PICTURES / "by-item.png", dpi=150)
    page.goto(report("study.sqlite").resolve().as_uri())
    top = {"x": 0, "y": 0, "width": 1240, "height": 1_000}
    page.screenshot(path=PICTURES / "report.png", full_page=True, clip=top)


def planning(page):
    found = plan("five-four", ["context", "prototype"])
    plot_power(found).figure.savefig(PICTURES / "power.png", dpi=130)


def papers(page):
    reproduce("ritter-1991", ".")
    shutil.copy("table-1a.png", PICTURES)


def expertise(page):
    master = learn("engine-games", nodes=300_000)
    plot_recall(master.recall(POSITION)).figure.savefig(PICTURES / "recall.png", dpi=130)
    optimise("chess-recall")
    ax = plot_predictions("chess-recall.sqlite", "rmsd-recall")
    ax.figure.savefig(PICTURES / "chess-recall.png", dpi=150)
    save_network(master, "explorer.html")
    page.goto(Path("explorer.html").resolve().as_uri() + "#1901")
    page.wait_for_selector(".board")
    page.screenshot(path=PICTURES / "explorer.png")


if __name__ == "__main__":
    groups = {
        each.__name__: each for each in (watching, searching, tutorial, planning, papers, expertise)
    }
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in sys.argv[1:] or groups:
            groups[name](browser.new_page(viewport={"width": 1240, "height": 720}))
