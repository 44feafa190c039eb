"""One participant a trial at a time: by keys in a terminal, and as a protocol elsewhere."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.control import Control
from rich.segment import Segment, SegmentLines
from rich.table import Table
from rich.text import Text

from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.model.participant import State, StateTable, StateTree
from chrest_sim.views.documents import simulation as trial_words
from chrest_sim.views.documents.simulation import NEW_MARK, VISITED_MARK, settings
from chrest_sim.views.terminal.printing import part_in_terminal, print_state, terminal

KEYS = "space/→ next · ← back · b block · e end · r restart · ↑↓ scroll · q quit"
SIDE_BY_SIDE = 130
POLL_SECONDS = 0.02
ENTER, BACKSPACE = "c-m", "c-h"
Lines = list[list[Segment]]


class Stepper:
    """A run that can also go back, which it does by starting again: runs repeat exactly.

    Of a trial that has ``moments``, ``place`` counts those that have been passed.
    """

    def __init__(self, start: Callable[[], Run]) -> None:
        self._start = start
        self.restart()

    def restart(self) -> None:
        self.run = self._start()
        self.trial: Trial | None = None
        self.moments: Sequence[tuple[str, State]] = ()
        self.place = 0

    @property
    def moment(self) -> tuple[str, State] | None:
        return self.moments[self.place] if self.place < len(self.moments) else None

    @property
    def at_end(self) -> bool:
        return self.run.finished and not self.moment

    def next(self) -> None:
        if self.moment:
            self.place += 1
        elif not self.run.finished:
            self.trial = next(self.run)
            self.moments, self.place = self.run.participant.moments(), 0

    def whole_trial(self) -> None:
        """Go to the end of this trial or, from there, of the next."""
        self.next()
        self.place = len(self.moments)

    def back(self) -> None:
        if self.place:
            self.place -= 1
            return
        earlier = self.run.progress.trials - 1
        self.restart()
        for _ in range(earlier):
            self.whole_trial()

    def block(self) -> None:
        """Go on to the first trial of the next block."""
        here = self._block()
        while self._block() == here and not self.at_end:
            self.whole_trial()

    def end(self) -> None:
        while not self.at_end:
            self.whole_trial()

    def _block(self) -> tuple[str, int]:
        trial = self.trial
        return (trial.phase, trial.block) if trial else (self.run.condition.phases[0].name, 1)


class Screen:
    """Fills the terminal. What is too long scrolls, and by default shows what just changed."""

    def __init__(self, stepper: Stepper) -> None:
        self.stepper = stepper
        self._top: int | None = None
        self._page = 1

    def press(self, key: str) -> None:
        stepper = self.stepper
        moves = {
            **dict.fromkeys((" ", "n", "right", ENTER), stepper.next),
            **dict.fromkeys(("p", "left", BACKSPACE), stepper.back),
            **dict.fromkeys(("e", "end"), stepper.end),
            **dict.fromkeys(("r", "home"), stepper.restart),
            "b": stepper.block,
            "t": stepper.whole_trial,
        }
        scrolls = {"up": -1, "down": 1, "pageup": -self._page, "pagedown": self._page}
        if key in moves:
            moves[key]()
            self._top = None
        elif key in scrolls:
            self._top = (self._top or 0) + scrolls[key]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = console.size

        def lines(renderable: RenderableType, width: int) -> Lines:
            return console.render_lines(renderable, options.update(width=width, height=None))

        moment = self.stepper.moment
        parts = moment[1] if moment else self.stepper.run.participant.describe()
        *upper, last = parts or [StateTable("State", (), ())]
        events = Text(moment[0]) if moment else self._events()
        fixed = Group(events, *(Group(_title(part), part_in_terminal(part)) for part in upper))
        run = self.stepper.run
        when = trial_words.when(run, self.stepper.trial)
        if self.stepper.at_end:
            when += " · the end"
        header = Group(Text(trial_words.who(run), style="dim"), Text(when, style="bold"))
        screen = lines(header, width)
        room = height - len(screen) - 1
        state_width = width - width // 2 if width >= SIDE_BY_SIDE else width
        title, state = lines(_title(last), state_width), lines(part_in_terminal(last), state_width)
        if width >= SIDE_BY_SIDE:
            left, blank = lines(fixed, width // 2 - 2)[:room], [Segment(" " * (width // 2 - 2))]
            pairs = zip_longest(left, self._window(title, state, room), fillvalue=blank)
            body = [[*a, Segment("  "), *b] for a, b in pairs]
        else:
            body = lines(fixed, width)[: max(room - 3, 0)]
            body += self._window(title, state, room - len(body))
        screen += body + [[]] * (room - len(body))
        yield SegmentLines(screen[: height - 1], new_lines=True)
        keys = KEYS.replace("b block", "t trial") if self.stepper.moments else KEYS
        yield Text(keys, style="dim", no_wrap=True, end="")

    def _window(self, title: Lines, lines: Lines, room: int) -> Lines:
        room -= len(title)
        if len(lines) <= room:
            return title + lines
        self._page = room = max(room - 1, 1)
        if self._top is None:
            texts = ["".join(segment.text for segment in line) for line in lines]
            marks = VISITED_MARK, NEW_MARK
            marked = [n for mark in marks for n, text in enumerate(texts) if mark in text]
            self._top = marked[-1] - room * 2 // 3 if marked else 0
        top = self._top = min(max(self._top, 0), len(lines) - room)
        more = f"… {top} more lines above, {len(lines) - room - top} below"
        return [*title, *lines[top : top + room], [Segment(more)]]

    def _events(self) -> RenderableType:
        run, trial = self.stepper.run, self.stepper.trial
        if trial is None:
            parameters = settings(run.model, run.condition.design)
            return Text(f"{parameters}\nPress space for the first trial.")
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        for name, words in trial_words.events(run, trial):
            table.add_row(name, Text(words))
        return table


def _title(part: StateTable | StateTree) -> Text:
    return Text(part.title, style="bold underline")


def step_through(start: Callable[[], Run]) -> None:
    stepper, console = Stepper(start), terminal()
    if sys.stdin.isatty() and sys.stdout.isatty() and not console.is_dumb_terminal:
        _follow_keys(console, Screen(stepper))
    else:
        _print_protocol(console, stepper.run)


def _follow_keys(console: Console, screen: Screen) -> None:
    from prompt_toolkit.input import create_input

    keyboard, drawn_at = create_input(), None
    with keyboard.raw_mode(), console.screen() as display:
        while not keyboard.closed:
            if drawn_at != console.size:
                drawn_at = console.size
                console.control(Control.home())
                display.update(screen)
            time.sleep(POLL_SECONDS)
            # A lone Esc is held back until nothing follows it, as it could begin an arrow key.
            for press in keyboard.read_keys() or keyboard.flush_keys():
                key = press.key.lower()
                if key in ("q", "escape", "c-c", "c-d"):
                    return
                screen.press(key)
                drawn_at = None


def _print_protocol(console: Console, run: Run) -> None:
    write = partial(console.print, sep="\n", soft_wrap=True)
    write(trial_words.who(run), settings(run.model, run.condition.design))
    for trial in run:
        lines = (f"  {name}: {words}" for name, words in trial_words.events(run, trial))
        moments = (f"  {words}" for words, _ in run.participant.moments())
        write("", trial_words.when(run, trial), *moments, *lines)
    print_state(run.participant.describe())
