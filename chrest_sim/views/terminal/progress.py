"""Work in progress, on standard error: live in a terminal, and as plain lines elsewhere."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.spinner import Spinner
from rich.text import Text

from chrest_sim.core.names import counted
from chrest_sim.optimiser.evolution.driver import Standing
from chrest_sim.studies import USUAL_LENGTH
from chrest_sim.studies.fitting.optimisation import Launch, Observer
from chrest_sim.views.documents.blocks import Table
from chrest_sim.views.documents.wording import number
from chrest_sim.views.terminal.printing import drawn, terminal
from chrest_sim.views.terminal.shell import command_line

PLAIN_LINES = 10
# Without a terminal, these are the longest silences: at the start, and after any line.
FIRST_SILENCE_S, LATER_SILENCE_S = 2.0, 10.0
RESUMES = "Interrupted. What is finished is kept, and the same command resumes from there."


@contextmanager
def progress_display(
    stage: str, *, resumes: bool = False, fits: bool = False
) -> Iterator["Display"]:
    """Show a sign of life from this first ``stage`` on.

    After Ctrl-C, say whether the work ``resumes``, and how to see any ``fits`` so far.
    """
    console = terminal(stderr=True)
    display = (_LiveDisplay if console.is_interactive else _PlainDisplay)(console, stage)
    try:
        with display.alive():
            yield display
    except KeyboardInterrupt:
        display.say(RESUMES if resumes else "Interrupted.")
        if fits and (launch := display.launch) and (launch.finished or display.standing):
            display.say(f"To see the fits so far: {command_line(['results', launch.archive])}")
        raise


class Display(Observer, ABC):
    """An observer that shows what it is told."""

    def __init__(self, console: Console, stage: str) -> None:
        self.console, self.stage, self.began = console, stage, time.monotonic()
        self.launch: Launch | None = None
        self.standing: Standing | None = None

    @abstractmethod
    def alive(self) -> AbstractContextManager[object]:
        """Keep showing the stage and the time, however long that stage takes."""

    def status(self) -> str:
        return f"{self.stage.rstrip('.')} ({time.monotonic() - self.began:,.0f} s so far)"

    def say(self, line: str) -> None:
        """Write a line that stays, and that names the present stage."""
        self.stage = line
        self.console.print(line, soft_wrap=True)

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
        if study.stops_when_settled:
            most = counted(study.most_generations, "generation")
            self.say(
                f"It stops once every fit has converged or is clearly beaten, or after {most}."
            )
        if launch.finished:
            for package, (then, now) in launch.changed_versions.items():
                self.say(
                    f"{package} was {then} and is {now}, so an unbroken run may differ from this."
                )
            self.say(f"Carrying on after generation {launch.finished:,}.")
        else:
            self.say("Starting. The first run after installing also compiles the theories.")

    def advanced(self, standing: Standing) -> None:
        self.standing, self.stage = standing, f"Searching, after generation {standing.generation:,}"

    def judging(self) -> None:
        self.say("Scoring the best models on fresh simulated participants.")


def _shares(standing: Standing) -> str:
    total = sum(standing.front.values()) or 1
    shares = (f"{theory} {count / total:.0%}" for theory, count in standing.front.items())
    return f"Share of the Pareto front: {', '.join(shares)}"


class _PlainDisplay(Display):
    _first: tuple[int, float] | None = None
    _due = 0.0

    @contextmanager
    def alive(self) -> Iterator[None]:
        def break_silences() -> None:
            while not ended.wait(0.2):
                if (now := time.monotonic()) > self._due:
                    self._due = now + LATER_SILENCE_S
                    self.console.print(self.status(), soft_wrap=True)

        self._due, ended = self.began + FIRST_SILENCE_S, threading.Event()
        thread = threading.Thread(target=break_silences, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def say(self, line: str) -> None:
        self._due = time.monotonic() + LATER_SILENCE_S
        super().say(line)

    def told(self, news: str) -> None:
        self.say(news)

    def advanced(self, standing: Standing) -> None:
        assert self.launch
        study, generation, now = self.launch.study, standing.generation, time.monotonic()
        total, left = study.most_generations, ""
        # Timed from the end of the first generation, which may have included compiling.
        first, began = self._first = self._first or (generation, now)
        if first < generation < total and not study.stops_when_settled:
            left = f", {(now - began) / (generation - first) * (total - generation):.0f} s left"
        every = max(1, (USUAL_LENGTH if study.stops_when_settled else total) // PLAIN_LINES)
        if generation % every == 0 or generation == total:
            leaders = (
                f"{t} {number(v)} ({theory})" for t, (theory, v) in standing.leaders().items()
            )
            self.say(f"Generation {generation}/{total}{left}. {_shares(standing)}")
            self.say(f"  Best search scores: {', '.join(leaders)}")
        super().advanced(standing)


class _LiveDisplay(Display):
    def __init__(self, console: Console, stage: str) -> None:
        super().__init__(console, stage)
        self._spinner = Spinner("line")
        counts = TextColumn("Generation"), MofNCompleteColumn(), BarColumn()
        left = TimeRemainingColumn(compact=True), TextColumn("{task.description}")
        self._bar = Progress(*counts, *left, console=console)

    def alive(self) -> Live:
        return Live(
            console=self.console, get_renderable=self._render, transient=True, redirect_stdout=False
        )

    def launched(self, launch: Launch) -> None:
        super().launched(launch)
        self._task = self._bar.add_task(
            "left at most" if launch.study.stops_when_settled else "left",
            total=launch.study.most_generations,
            completed=launch.finished,
            visible=not launch.is_over,
        )

    def told(self, news: str) -> None:
        self.stage = news

    def advanced(self, standing: Standing) -> None:
        super().advanced(standing)
        self._bar.update(self._task, completed=standing.generation)

    def _render(self) -> RenderableType:
        self._spinner.update(text=Text(self.status()))
        if (standing := self.standing) is None:
            return Group(self._spinner, self._bar)
        rows = [[task, theory, number(v)] for task, (theory, v) in standing.leaders().items()]
        table = drawn(Table(["task", "theory", "best search score"], rows, labels=2))
        caution = Text("Search scores can be lucky. Results are scored afresh.", style="dim")
        return Group(
            self._spinner, self._bar, Text(), table, Text(), Text(_shares(standing)), caution
        )
