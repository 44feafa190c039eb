"""A search in progress, on standard error: live in a terminal, and as plain lines elsewhere."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from chrest_sim.optimiser.evolution.driver import Standing
from chrest_sim.studies import USUAL_LENGTH
from chrest_sim.studies.fitting.optimisation import Launch, Observer
from chrest_sim.views.terminal.printing import blank_table, terminal
from chrest_sim.views.text.formatting import number

PLAIN_LINES = 10


@contextmanager
def progress_display(console: Console | None = None) -> Iterator[Observer]:
    """Give an observer for ``optimise`` that shows its progress."""
    console = console or terminal(stderr=True)
    with ExitStack() as stack:
        display = _LiveDisplay(console, stack) if console.is_interactive else _PlainDisplay(console)
        try:
            yield display
        except KeyboardInterrupt:
            stack.close()
            display.say("Interrupted. Finished generations are kept; the same command resumes.")
            raise


class _Display(Observer):
    def __init__(self, console: Console) -> None:
        self.console = console

    def say(self, line: str) -> None:
        self.console.print(line, soft_wrap=True)

    def launched(self, launch: Launch) -> None:
        self.launch, self.total = launch, launch.study.most_generations
        study = launch.study
        self.say(f"Study {study.name}, seed {launch.seed}, archive {launch.archive}")
        omissions = {task.account: task.name for task in study.tasks if "left out" in task.account}
        for account, task in omissions.items():
            self.say(f"Data of {task}: {account}")
        if launch.is_over:
            self.say(
                f"It already holds {launch.finished:,} generations; ask for more to extend it."
            )
            return
        self.say(f"Algorithm: {study.algorithm.name} ({study.algorithm.summary()})")
        if study.stops_when_settled:
            self.say(f"It stops once its fits have settled, or after {self.total:,} generations.")
        if not launch.finished:
            self.say("Starting. The first run after installing also compiles the theories.")
            return
        self.say(f"Carrying on after generation {launch.finished:,}.")
        for package, (then, now) in launch.changed_versions.items():
            self.say(f"{package} was {then} and is {now}, so an unbroken run may differ from this.")

    def told(self, news: str) -> None:
        self.say(news)

    def judging(self) -> None:
        self.say("Scoring the best models on fresh simulated participants.")


def _shares(standing: Standing) -> str:
    total = sum(standing.front.values()) or 1
    return ", ".join(f"{theory} {count / total:.0%}" for theory, count in standing.front.items())


class _PlainDisplay(_Display):
    _first: tuple[int, float] | None = None

    def advanced(self, standing: Standing) -> None:
        generation, now = standing.generation, time.monotonic()
        # Timed from the end of the first generation, which may have included compiling.
        first, began = self._first = self._first or (generation, now)
        every = USUAL_LENGTH if self.launch.study.stops_when_settled else self.total
        if generation % max(1, every // PLAIN_LINES) and generation != self.total:
            return
        left = ""
        if first < generation < self.total and not self.launch.study.stops_when_settled:
            left = (
                f", {(now - began) / (generation - first) * (self.total - generation):.0f} s left"
            )
        self.say(f"Generation {generation}/{self.total}{left}. Front: {_shares(standing)}")
        leaders = (
            f"{task} {number(score)} ({theory})"
            for task, (theory, score) in standing.leaders().items()
        )
        self.say(f"  Best search scores: {', '.join(leaders)}")


class _LiveDisplay(_Display):
    def __init__(self, console: Console, stack: ExitStack) -> None:
        super().__init__(console)
        self._stack = stack
        self._standing: Standing | None = None
        self._bar = Progress(
            TextColumn("Generation"),
            MofNCompleteColumn(),
            BarColumn(),
            TimeRemainingColumn(compact=True),
            TextColumn("left"),
            console=console,
        )

    def launched(self, launch: Launch) -> None:
        super().launched(launch)
        if launch.study.stops_when_settled:
            self._bar.columns = (*self._bar.columns[:-1], TextColumn("left at most"))
        self._task = self._bar.add_task("", total=self.total, completed=launch.finished)
        if not launch.is_over:
            self._stack.enter_context(
                Live(
                    console=self.console,
                    get_renderable=self.render,
                    transient=True,
                    redirect_stdout=False,
                )
            )

    def advanced(self, standing: Standing) -> None:
        self._standing = standing
        self._bar.update(self._task, completed=standing.generation)

    def render(self) -> RenderableType:
        if (standing := self._standing) is None:
            return self._bar
        table = blank_table()
        table.add_column("task")
        table.add_column("best search score", justify="right")
        table.add_column("theory")
        for task, (theory, score) in standing.leaders().items():
            table.add_row(task, number(score), theory)
        front = Text(f"Share of the front: {_shares(standing)}")
        caution = Text("Search scores can be lucky. Results are scored afresh.", style="dim")
        return Group(self._bar, Text(), table, Text(), front, caution)
