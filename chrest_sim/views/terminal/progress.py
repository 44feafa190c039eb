"""Work in progress, on standard error: live in a terminal, and as plain lines elsewhere."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.names import counted
from chrest_sim.optimiser.search import Standing
from chrest_sim.studies import USUAL_LENGTH
from chrest_sim.studies.fitting.optimisation import Launch, Observer
from chrest_sim.views.documents.blocks import Table
from chrest_sim.views.documents.wording import duration, number, sentences
from chrest_sim.views.terminal.printing import drawn, terminal
from chrest_sim.views.terminal.shell import command_line

PLAIN_LINES = 10
# Without a terminal, these are the longest silences: at the start, and after any line.
FIRST_SILENCE_S, LATER_SILENCE_S = 2.0, 10.0
RESUMES = "Interrupted. What is finished is kept, and the same command resumes from there."


class Display(Observer):
    """Shows the present ``stage`` of the work, and the time so far."""

    def __init__(self, console: Console, stage: str) -> None:
        self.console, self.stage, self.began = console, stage, time.monotonic()
        self.launch: Launch | None = None
        self.standing: Standing | None = None
        self._first: tuple[int, float] | None = None
        self._silent_until = self.began + FIRST_SILENCE_S
        self._spinner = Spinner("line")

    def say(self, line: str) -> None:
        """Write a line that stays."""
        self.stage, self._silent_until = line, time.monotonic() + LATER_SILENCE_S
        self.console.print(line, soft_wrap=True)

    def told(self, news: str) -> None:
        self.stage = news
        if not self.console.is_interactive:
            self.say(news)

    def launched(self, launch: Launch) -> None:
        self.launch, study = launch, launch.study
        self.say(f"Study {study.name}, seed {launch.seed}, archive {launch.archive}")
        omissions = {task.account: task.name for task in study.tasks if "left out" in task.account}
        for account, task in omissions.items():
            self.say(f"Data of {task}: {account}")
        if launch.is_over:
            held = counted(launch.finished, "generation")
            self.say(f"It already holds {held}; ask for more to extend it.")
            return
        self.say(f"Algorithm: {study.algorithm.name} ({study.algorithm.summary()})")
        if study.populations:
            self.say("The search gives a start. Each theory is then fitted as a population.")
        if study.has_stopping_rule:
            most = counted(study.most_generations, "generation")
            self.say(f"It stops once each fit has converged or is beaten, or after {most}.")
        if not launch.finished:
            self.say("Starting. The first run after installing also compiles the theories.")
            return
        for package, (then, now) in launch.changed_versions.items():
            self.say(f"{package} was {then} and is {now}, so an unbroken run may differ from this.")
        self.say(f"Carrying on after generation {launch.finished:,}.")

    def advanced(self, standing: Standing) -> None:
        assert self.launch
        study, generation, now = self.launch.study, standing.generation, time.monotonic()
        total = study.most_generations
        self.standing, stage = standing, f"Generation {generation}/{total}"
        # Timed from the end of the first generation, which may have included compiling.
        self._first = self._first or (generation, now)
        first, began = self._first
        if first < generation < total:
            left = duration((now - began) / (generation - first) * (total - generation))
            stage += f", at most {left} left" if study.has_stopping_rule else f", {left} left"
        every = max(1, (USUAL_LENGTH if study.has_stopping_rule else total) // PLAIN_LINES)
        if not self.console.is_interactive and (generation % every == 0 or generation == total):
            scores = ", ".join(f"{task} {score} ({who})" for task, who, score in _leaders(standing))
            self.say(f"{sentences(f'{stage}.', _shares(standing))}\n  Best search scores: {scores}")
        self.stage = stage

    def judging(self) -> None:
        self.say("Scoring the best models on fresh simulated participants.")

    def say_how_to_see_fits(self) -> None:
        """Reading an archive runs none of a user's code, so then the search must rank its fits."""
        launch = self.launch
        if launch is None or not (self.standing or launch.finished):
            return
        done, study = self.standing.generation if self.standing else launch.finished, launch.study
        if all(map(is_built_in, study.parts)):
            self.say(f"To see the fits so far: {command_line(['results', launch.archive])}")
        elif study.algorithm.lasting(done) == study.algorithm:
            self.say(f"To see the fits so far, give the same command with --generations {done}.")

    def _status(self) -> str:
        return f"{self.stage.rstrip('.')} ({time.monotonic() - self.began:,.0f} s so far)"

    def render(self) -> RenderableType:
        self._spinner.update(text=Text(self._status()))
        if not (self.launch and (standing := self.standing)):
            return self._spinner
        bar = ProgressBar(self.launch.study.most_generations, standing.generation, width=40)
        table = drawn(Table(["task", "theory", "best search score"], _leaders(standing), labels=2))
        caution = Text("Search scores can be lucky. Results are scored afresh.", style="dim")
        return Group(self._spinner, bar, Text(), table, Text(_shares(standing)), caution)

    @contextmanager
    def breaking_silences(self) -> Iterator[None]:
        """Without a terminal, repeat the stage whenever nothing has been written for a while."""

        def watch() -> None:
            while not ended.wait(0.2):
                if time.monotonic() > self._silent_until:
                    self._silent_until = time.monotonic() + LATER_SILENCE_S
                    self.console.print(self._status(), soft_wrap=True)

        ended, thread = threading.Event(), threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def _leaders(standing: Standing) -> list[list[str]]:
    return [[task, theory, number(score)] for task, (theory, score) in standing.leaders().items()]


def _shares(standing: Standing) -> str:
    if len(standing.front) == 1:
        return ""
    total = sum(standing.front.values()) or 1
    shares = (f"{theory} {count / total:.0%}" for theory, count in standing.front.items())
    return f"Share of the Pareto front: {', '.join(shares)}"


@contextmanager
def progress_display(stage: str, *, resumes: bool = False) -> Iterator[Display]:
    """Show a sign of life from this first ``stage`` on.

    After Ctrl-C, say whether the work ``resumes``, and how to see any fits so far.
    """
    console = terminal(stderr=True)
    display = Display(console, stage)
    live = Live(
        console=console, get_renderable=display.render, transient=True, redirect_stdout=False
    )
    try:
        with live if console.is_interactive else display.breaking_silences():
            yield display
    except KeyboardInterrupt:
        display.say(RESUMES if resumes else "Interrupted.")
        display.say_how_to_see_fits()
        raise
