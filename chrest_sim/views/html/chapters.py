"""The parts of which a report is made, and how it is written."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from chrest_sim.data.output import as_csv
from chrest_sim.views.figures import plotting as pictures
from chrest_sim.views.figures.plotting import FigureFiles, figure_data
from chrest_sim.views.html.pages import data_address
from chrest_sim.views.text.formatting import Section
from chrest_sim.views.text.methods import Methods


@attrs.frozen(eq=False)
class Plate:
    """A figure on the page, with its data if it has any."""

    description: str
    figure: Figure
    data: pd.DataFrame | None = None
    caption: str = ""

    @property
    def file_name(self) -> str:
        return re.sub(r"\W+", "-", self.description).strip("-").lower()[:100]

    def picture_address(self) -> str:
        return pictures.as_address(self.figure)

    def data_address(self) -> str:
        return "" if self.data is None else data_address("text/csv", as_csv(self.data).encode())


@attrs.frozen
class Chapter:
    title: str
    paragraphs: Sequence[str]
    tables: Sequence[Section] = ()
    plates: Sequence[Plate] = ()


def save_plates(plates: list[Plate], folder: Path) -> None:
    for number, plate in enumerate(plates, start=1):
        FigureFiles(folder / f"{number:02}-{plate.file_name}.pdf").write(plate.figure, plate.data)


def plate(
    description: str,
    size: tuple[float, float],
    plot: Callable[..., Axes],
    *arguments: object,
    **options: Any,
) -> Plate:
    figure = Figure(size)
    data = figure_data(plot(*arguments, ax=figure.add_subplot(), **options))
    # Laid out once here: a figure that keeps a layout engine is drawn twice whenever it is saved.
    TightLayoutEngine(pad=0.5).execute(figure)
    return Plate(description, figure, data)


def method_chapters(methods: Methods) -> list[Chapter]:
    chapters = Chapter("Methods", methods.paragraphs), Chapter("References", methods.references)
    return [each for each in chapters if each.paragraphs]
