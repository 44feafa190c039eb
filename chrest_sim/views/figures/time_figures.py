"""People's distributions of times, beside the models'."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from chrest_sim.core.errors import InputError
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.results.results import TimeDensities
from chrest_sim.views.figures.pictures import COLOURS, GREY, axes, literal
from chrest_sim.views.figures.plotting import WIDE, Source, finish, record_of, style_of

_DASHES = ("-", "--", ":", "-.")


def has_times(record: Record, index: int) -> bool:
    described = record.task(index)
    has_quantiles = bool(described["measure"].get("quantiles") and described["plotted"])
    return has_quantiles or record.fresh_results().tasks[index].times is not None


def plot_times(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot the distributions of a task of ``choices-and-times`` or ``time-quantiles``."""
    record = record_of(source)
    index = record.task_index(task)
    if not has_times(record, index):
        raise InputError(f"{task} holds no distributions of times. Use plot_predictions.")
    densities, ax = record.fresh_results().tasks[index].times, axes(ax, WIDE)
    return _densities(record, densities, ax) if densities else _quantiles(record, index, ax)


def _densities(record: Record, times: TimeDensities, ax: Axes) -> Axes:
    """Each category has a row of its own, and all have one scale."""
    edges, legend, tables = np.array(times.edges_ms), dict[str, object](), []
    middles, everyone = (edges[1:] + edges[:-1]) / 2, {"people": times.people, **times.theories}
    height = 1100 * max(max(each) for own in everyone.values() for each in own.values())
    for row, category in enumerate(reversed(times.people)):
        for name, own in everyone.items():
            per_second, floor = 1000 * np.array(own[category]), row * height
            if own is times.people:
                legend[name] = ax.bar(middles, per_second, edges[1], floor, color="#d0d0d0")
            else:
                colour = style_of(record, name)["color"]
                (legend[name],) = ax.plot(middles, floor + per_second, color=colour, lw=1.3)
            about = {"source": name, "response": category}
            tables.append(pd.DataFrame({**about, "time_ms": middles, "density_per_s": per_second}))
        ax.axhline(row * height, color=GREY, lw=0.6)
        ax.text(
            edges[-1], (row + 0.8) * height, literal(f"response {category}"), ha="right", size=8
        )
    tick = float(f"{height / 2:.1g}")
    ax.set_yticks([row * height + at for row in range(len(times.people)) for at in (0, tick)])
    ax.yaxis.set_major_formatter(FuncFormatter(lambda _, place: f"{tick * (place % 2):g}"))
    ax.set(xlim=(0, edges[-1]), ylim=(0, height * len(times.people)))
    data = pd.concat(tables, ignore_index=True)
    return finish(ax, data, legend, xlabel="response time (ms)", ylabel="density (per s)")


def _quantiles(record: Record, index: int, ax: Axes) -> Axes:
    """Of many groups, the first few are drawn."""
    name, described = record.header.tasks[index], record.task(index)
    data = pd.DataFrame(described["human"]).rename(columns={"value": "human"})
    parts = data["cell"].str.rpartition(" ")
    groups = parts[0].str.rstrip(":")
    groups = data["condition"] + " " + groups if data["condition"].nunique() > 1 else groups
    data = data.assign(group=groups, quantile=parts[2].astype(float))
    legend: dict[str, object] = {}
    for theory in record.theories:
        data[f"model: {theory}"] = record.fresh_results().best(theory, name).fits[name].predictions
    for colour, (group, rows) in zip(COLOURS, data.groupby("group", sort=False), strict=False):
        (legend[f"people: {group}"],) = ax.plot(
            rows["human"], rows["quantile"], "o", c=colour, ms=4
        )
        for number, theory in enumerate(record.theories):
            dashes = _DASHES[number % len(_DASHES)]
            ax.plot(rows[f"model: {theory}"], rows["quantile"], color=colour, ls=dashes, lw=1)
    for number, theory in enumerate(record.theories):
        (legend[theory],) = ax.plot([], color="black", ls=_DASHES[number % len(_DASHES)], lw=1)
    ax.set_ylim(0, 1)
    count = groups.nunique()
    title = f"The first {len(COLOURS)} of {count} groups" * (count > len(COLOURS))
    return finish(
        ax, data, legend, xlabel="response time (ms)", ylabel="cumulative share", title=title
    )
