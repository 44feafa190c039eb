"""People's values beside the best models' predictions, and what is left between them."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.results.results import Comparisons, TimeDensities, TrialFit
from chrest_sim.views.figures.boards import plot_recall_curves, shows_boards
from chrest_sim.views.figures.plotting import (
    COLOURS,
    GREY,
    PANEL,
    WIDE,
    Source,
    axes,
    finish,
    literal,
    panels,
    record_of,
    style_of,
)

MOST_PANELS, PANELS_ACROSS = 12, 3
MOST_NAMED_CELLS, MOST_SERIES = 40, 4
_DASHES = ("-", "--", ":", "-.")
Legend = dict[str, object]


def plot_predictions(
    source: Source, task: str, ax: Axes | None = None, *, by: str = "item"
) -> Axes:
    """Plot the human data beside each theory's best model for a task.

    Blocks give curves, with a panel for each condition. A fit to single trials is drawn ``by``
    "item", by "block", or as its "calibration".
    """
    record = record_of(source)
    index, by = record.task_index(task), as_spelt(by, VIEWS, "view")
    if (trials := record.fresh_results().tasks[index].trials) is not None:
        theories = {name: style_of(record, name) for name in record.theories}
        return plot_trial_fit(trials, by, theories, ax)
    data = _values(record, index)
    if shows_boards(record, index):
        return plot_recall_curves(record, record.header.tasks[index], axes(ax, WIDE))
    return _in_panels(record, index, data, ax, _beside, "Best", record.task(index)["measured"])


def plot_residuals(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot, for each item or block, how far people lie above each theory's best model."""
    record = record_of(source)
    index = record.task_index(task)
    data = _values(record, index)
    data["residual"] = data["human"] - data["prediction"]
    ylabel = f"people − model, {_measured(record, index)}"
    return _in_panels(record, index, data, ax, _apart, "Residuals of the best", ylabel)


def is_drawn(record: Record, index: int) -> bool:
    return bool(record.fresh_results().tasks[index].trials or record.task(index)["plotted"])


def _measured(record: Record, index: int) -> str:
    trials = record.fresh_results().tasks[index].trials
    return trials.measured[0] if trials else str(record.task(index)["measured"])


def _values(record: Record, index: int) -> pd.DataFrame:
    name, described, results = (
        record.header.tasks[index],
        record.task(index),
        record.fresh_results(),
    )
    if (trials := results.tasks[index].trials) is not None:
        pooled = trials.by_item
        human = pd.DataFrame({"condition": "all", "cell": pooled.labels, "human": pooled.people})
        tables = (human.assign(theory=k, prediction=v, se=0.0) for k, v in pooled.theories.items())
        return pd.concat(tables, ignore_index=True)
    if described["plotted"] is None:
        raise InputError(
            f"{name} has no human values on the scale of its predictions, or too many."
        )
    human = pd.DataFrame(described["human"])[["condition", "cell"]].assign(
        human=described["plotted"]
    )
    fits = {theory: results.best(theory, name).fits[name] for theory in record.theories}
    return pd.concat(
        [
            human.assign(theory=k, prediction=f.predictions, se=f.prediction_se)
            for k, f in fits.items()
        ],
        ignore_index=True,
    )


def _conditions(data: pd.DataFrame) -> list[str]:
    """Conditions get panels unless each has only one value."""
    count = data["condition"].nunique()
    several = count > 1 and len(data.drop_duplicates(["condition", "cell"])) > count
    return list(data["condition"].unique()) if several else [""]


def predictions_size(record: Record, index: int) -> tuple[float, float]:
    count = len(_conditions(_values(record, index)))
    rows = math.ceil(min(count, MOST_PANELS) / PANELS_ACROSS)
    return (7.0, 0.9 + 1.9 * rows) if count > 1 and not shows_boards(record, index) else WIDE


def _is_curve(record: Record, index: int, groups: "pd.Series[str]") -> bool:
    """A replay does not say by what it was pooled, but blocks are counted and items are named."""
    described = record.task(index)
    conditions = record.header.description["experiments"][described["experiment"]]
    names = {each["name"] for each in conditions[0]["design"]["stimuli"]}
    counted = all(re.fullmatch(r"0|[1-9]\d*", each) for each in groups) and groups.nunique() > 1
    by = described["measure"].get("by")
    return counted and (by == "block" or (by == "trial" and not names >= set(groups)))


def _in_panels(
    record: Record,
    index: int,
    data: pd.DataFrame,
    ax: Axes | None,
    draw: Callable[[Axes, pd.DataFrame, Record, bool], Legend],
    subject: str,
    ylabel: str,
) -> Axes:
    ax, names = axes(ax, predictions_size(record, index)), _conditions(data)
    parts = data["cell"].str.partition(": ")
    is_curve = _is_curve(record, index, parts[0]) and parts[2].nunique() <= MOST_SERIES
    xlabel, cells, legend = "block" if is_curve else "item", data["cell"], Legend()
    if names == [""] and data["condition"].nunique() > 1:
        xlabel, is_curve, cells = "condition", False, data["condition"]
    table = data.assign(label=cells, series=parts[2] if is_curve else "")
    shown = names[:MOST_PANELS]
    for name, panel in zip(shown, panels(ax, shown, PANELS_ACROSS), strict=True):
        own = table[table["condition"] == name] if name else table
        labels = own["label"].unique()
        places = parts[0][own.index].astype(int) if is_curve else pd.factorize(own["label"])[0]
        legend |= draw(panel, own.assign(x=places), record, is_curve)
        if is_curve:
            panel.locator_params(axis="x", integer=True, nbins=5)
        else:
            every = -(-len(labels) * min(len(shown), PANELS_ACROSS) // MOST_NAMED_CELLS)
            is_long = sum(map(len, labels[::every])) * min(len(shown), PANELS_ACROSS) > 36
            ticks = range(0, len(labels), every), map(literal, labels[::every])
            panel.set_xticks(*ticks, rotation=90 * is_long)
            panel.set_xlim(-0.7, len(labels) - 0.3)
    title = f"{subject} for {record.header.tasks[index]}"
    title += f": {len(shown)} of {len(names)} conditions" * (len(names) > len(shown))
    return finish(ax, data, legend, title=title, xlabel=xlabel, ylabel=ylabel)


def _beside(ax: Axes, data: pd.DataFrame, record: Record, is_curve: bool) -> Legend:
    legend = Legend()
    for marker, (series, rows) in zip("os^D", data.groupby("series", sort=False), strict=False):
        people, name = rows.drop_duplicates("x"), f"people {series}".strip()
        if is_curve:
            (legend[name],) = ax.plot(
                people["x"], people["human"], marker, c="black", ms=3, zorder=3
            )
        else:
            legend[name] = ax.bar(people["x"], people["human"], 0.85, color="#d9d9d9")
    return legend | _models(ax, data, "prediction", record, is_curve)


def _apart(ax: Axes, data: pd.DataFrame, record: Record, is_curve: bool) -> Legend:
    ax.axhline(0, color=GREY, lw=0.8)
    return _models(ax, data, "residual", record, is_curve)


def _models(ax: Axes, data: pd.DataFrame, column: str, record: Record, is_curve: bool) -> Legend:
    """Bars span ± 2 standard errors of the simulation."""
    legend = Legend()
    for number, theory in enumerate(record.theories):
        style, own = style_of(record, theory), data[data["theory"] == theory]
        for _, rows in own.sort_values("x").groupby("series", sort=False) if is_curve else ():
            dashes = _DASHES[number % len(_DASHES)]
            (legend[theory],) = ax.plot(
                rows["x"], rows[column], c=style["color"], ls=dashes, lw=1.3
            )
        if not is_curve:
            places = own["x"] + 0.7 * ((number + 0.5) / len(record.theories) - 0.5)
            errors = 2 * np.array(own["se"])
            legend[theory] = ax.errorbar(
                places, own[column], errors, ls="", ms=3.5, elinewidth=0.8, **style
            )
    return legend


VIEWS = "item", "block", "calibration"


def _table(pooled: Comparisons, label: str) -> pd.DataFrame:
    people = pd.DataFrame({label: pooled.labels, "trials": pooled.counts, "human": pooled.people})
    return pd.concat([people.assign(theory=k, prediction=v) for k, v in pooled.theories.items()])


def plot_trial_fit(
    fit: TrialFit, by: str, styles: Mapping[str, Mapping[str, Any]], ax: Axes | None
) -> Axes:
    ax, legend = axes(ax, PANEL), dict[str, object]()
    if by == "block":
        data = _table(fit.by_block, fit.axis).astype({fit.axis: float}).reset_index(drop=True)
        people = data.drop_duplicates(fit.axis)
        (legend["people"],) = ax.plot(
            people[fit.axis], people["human"], "o", c="black", ms=4, zorder=3
        )
        for theory, rows in data.groupby("theory", sort=False):
            colour = styles[str(theory)]["color"]
            (legend[str(theory)],) = ax.plot(rows[fit.axis], rows["prediction"], c=colour, lw=1.3)
        ax.locator_params(axis="x", integer=True, nbins=5)
        xlabel = "block, in the order run" if fit.axis == "block" else "trial (pooled in tenths)"
        return finish(ax, data, legend, title="By block", xlabel=xlabel, ylabel=fit.measured[1])
    pools = [fit.by_item] if by == "item" else fit.calibration.values()
    data = pd.concat(
        [_table(each, "item" if by == "item" else "bin") for each in pools], ignore_index=True
    )
    ends = [
        data[["human", "prediction"]].to_numpy().min(),
        data[["human", "prediction"]].to_numpy().max(),
    ]
    ax.plot(ends, ends, color=GREY, lw=0.8, zorder=0)
    for theory, rows in data.groupby("theory", sort=False):
        line = {"ls": "" if by == "item" else "-", "lw": 1, "ms": 4, **styles[str(theory)]}
        (legend[str(theory)],) = ax.plot(rows["prediction"], rows["human"], **line)
    title = "By item" if by == "item" else "Calibration"
    labels = {"xlabel": f"predicted {fit.measured[0]}", "ylabel": f"observed {fit.measured[0]}"}
    return finish(ax, data, legend, title=title, **labels)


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
