"""A figure on disk: its pictures, and the CSV file of its data beside them."""

from pathlib import Path

import attrs
import pandas as pd
from matplotlib.figure import Figure

from chrest_sim.data.output import Kind, Output, Sealed, as_csv, digest, label_of
from chrest_sim.views.figures.pictures import ENDINGS, as_bytes

FIGURE = Sealed("figure", ENDINGS)


class _FigureData(Kind):
    """A figure's seal holds the digest of its data."""

    def recognises(self, path: Path) -> bool:
        label = f"{FIGURE.name} {digest(path.read_bytes())}"
        beside = (each for each in path.parent.iterdir() if each.stem == path.stem)
        pictures = (each for each in beside if each.suffix.lower() in ENDINGS and each.is_file())
        return any(label_of(each.read_bytes(), each.suffix.lower()) == label for each in pictures)


class FigureFiles:
    """Make it before the work: it refuses files that it must not replace."""

    def __init__(self, *pictures: str | Path, force: bool = False) -> None:
        self._pictures = [Output(each, FIGURE, force) for each in pictures]
        beside = self._pictures[0].path.with_suffix(".csv")
        self._data = Output(beside, _FigureData("figure's data", (".csv",)), force)

    def write(self, figure: Figure, data: pd.DataFrame | None) -> None:
        table = b"" if data is None else as_csv(data).encode()
        kind = attrs.evolve(FIGURE, detail=digest(table))
        drawn = [(each, as_bytes(figure, each.path.suffix)) for each in self._pictures]
        if table:
            self._data.write(table)
        for output, content in drawn:
            attrs.evolve(output, kind=kind).write(content)
