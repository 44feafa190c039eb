"""Work in progress, in a notebook."""

import time
from html import escape
from types import TracebackType
from typing import Self

from chrest_sim.optimiser.search import Standing
from chrest_sim.studies.fitting.optimisation import Launch, Observer


class ProgressBar(Observer):
    """Shows in a Jupyter notebook how far ``optimise``, ``plan`` or ``compare`` has got::

        with ProgressBar() as bar:
            results = optimise("study.toml", observer=bar)

    The bar fills where the length of a stage is known, and otherwise only shows that work goes on.
    """

    def __enter__(self) -> Self:
        from IPython.display import DisplayHandle

        self._output, self._began = DisplayHandle(), time.monotonic()
        self._generations: int | None = None
        self._output.display(self._drawn("Starting", None), raw=True)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self._show("Finished", 1.0)
        else:
            self._show("Stopped", 0.0)

    def launched(self, launch: Launch) -> None:
        study = launch.study
        self._generations = None if study.has_stopping_rule else study.most_generations
        self._show(f"Searching {study.name}")

    def advanced(self, standing: Standing) -> None:
        done, total = standing.generation, self._generations
        if total:
            self._show(f"Generation {done:,} of {total:,}", done / total)
        else:
            self._show(f"Generation {done:,}")

    def judging(self) -> None:
        self._show("Scoring the best models on fresh simulated participants")

    def told(self, news: str) -> None:
        self._show(news.rstrip("."))

    def _show(self, stage: str, share: float | None = None) -> None:
        self._output.update(self._drawn(stage, share), raw=True)

    def _drawn(self, stage: str, share: float | None) -> dict[str, str]:
        text = f"{stage} ({time.monotonic() - self._began:,.0f} s)"
        value = "" if share is None else f' value="{share}"'
        return {"text/plain": text, "text/html": f"<progress{value}></progress> {escape(text)}"}
