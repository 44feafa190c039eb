"""People's values beside the best models' predictions, and what is left between them."""

import math
import re
from collections.abc import Callable
from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Json
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.results.results import Comparisons, TimeDensities, TrialFit
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.plotting import COLOURS, DASHES, GREY, Legend, axes, finish, literal
from chrest_sim.views.figures.searched_task import SearchedTask, Source, by_theory

VIEWS = "item", "block", "calibration"
MOST_PANELS, PANELS_ACROSS = 12, 3
MOST_NAMED_CELLS, MOST_SERIES = 40, 4


def plot_predictions(
    source: Source, task: str, ax: Axes | None = None, *, by: str = "item"
) -> Axes:
    """Plot the human data beside each theory's best model for a task, best theory first.

    Blocks give curves, with a panel for each condition. A fit to single trials is drawn ``by``
    "item", by "block", or as its "calibration".
    """
    own, by = SearchedTask(source, task), as_spelt(by, VIEWS, "view")
    if trials := own.result.trials:
        return _single_trials(own, trials, by, axes(ax, plotting.PANEL))
    if _viewings(own):
        return _recall_curves(own, own.predictions(), axes(ax, plotting.WIDE))
    return _in_panels(own, own.predictions(), ax, _beside, "Best models", own.measured)


def plot_residuals(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot, for each item or block, how far people lie above each theory's best model."""
    own = SearchedTask(source, task)
    data = own.predictions()
    data["residual"] = data["human"] - data["prediction"]
    ylabel = f"people − model, {own.measured}"
    return _in_panels(own, data, ax, _apart, "Residuals of the best models", ylabel)


def is_drawn(record: Record, index: int) -> bool:
    return bool(record.fresh_results().tasks[index].trials or record.task(index)["plotted"])


def _conditions(data: pd.DataFrame) -> list[str]:
    """Conditions get panels unless each has only one value."""
    count = data["condition"].nunique()
    several = count > 1 and len(data.drop_duplicates(["condition", "cell"])) > count
    return list(data["condition"].unique()) if several else [""]


def predictions_size(record: Record, index: int) -> tuple[float, float]:
    task = SearchedTask(record, index)
    count = len(_conditions(task.predictions()))
    rows = math.ceil(min(count, MOST_PANELS) / PANELS_ACROSS)
    return (7.0, 0.9 + 1.9 * rows) if count > 1 and not _viewings(task) else plotting.WIDE


def _is_curve(task: SearchedTask, groups: "pd.Series[str]") -> bool:
    """A replay does not say by what it was pooled, but blocks are counted and items are named."""
    names = {each["name"] for each in task.conditions[0]["design"]["stimuli"]}
    counted = all(re.fullmatch(r"0|[1-9]\d*", each) for each in groups) and groups.nunique() > 1
    by = task.described["measure"].get("by")
    return counted and (by == "block" or (by == "trial" and not names >= set(groups)))


def _in_panels(
    task: SearchedTask,
    data: pd.DataFrame,
    ax: Axes | None,
    draw: Callable[[Axes, pd.DataFrame, SearchedTask, bool], Legend],
    subject: str,
    ylabel: str,
) -> Axes:
    ax, names = axes(ax, predictions_size(task.record, task.index)), _conditions(data)
    parts = data["cell"].str.partition(": ")
    is_curve = _is_curve(task, parts[0]) and parts[2].nunique() <= MOST_SERIES
    xlabel, cells, legend = "block" if is_curve else "item", data["cell"], Legend()
    if names == [""] and data["condition"].nunique() > 1:
        xlabel, is_curve, cells = "condition", False, data["condition"]
    table = data.assign(label=cells, series=parts[2] if is_curve else "")
    shown = names[:MOST_PANELS]
    across = min(len(shown), PANELS_ACROSS)
    for name, panel in zip(shown, plotting.panels(ax, shown, PANELS_ACROSS), strict=True):
        own = table[table["condition"] == name] if name else table
        labels = own["label"].unique()
        places = parts[0][own.index].astype(int) if is_curve else pd.factorize(own["label"])[0]
        legend |= draw(panel, own.assign(x=places), task, is_curve)
        if is_curve:
            panel.locator_params(axis="x", integer=True, nbins=5)
        else:
            every = math.ceil(len(labels) * across / MOST_NAMED_CELLS)
            plotting.name_ticks(panel, range(0, len(labels), every), labels[::every], 36 / across)
            panel.set_xlim(-0.7, len(labels) - 0.3)
    title = f"{subject} for {task.name}"
    if len(names) > len(shown):
        title += f": {len(shown)} of {len(names)} conditions"
    return finish(ax, data, legend, title=title, xlabel=xlabel, ylabel=ylabel)


def _beside(ax: Axes, data: pd.DataFrame, task: SearchedTask, is_curve: bool) -> Legend:
    legend = Legend()
    for marker, (series, rows) in zip("os^D", data.groupby("series", sort=False), strict=False):
        people, name = rows.drop_duplicates("x"), f"people {series}".strip()
        x, y = people["x"], people["human"]
        if is_curve:
            (legend[name],) = ax.plot(x, y, marker, c="black", ms=3, zorder=3)
        else:
            legend[name] = ax.bar(x, y, 0.85, color="#d9d9d9")
    return legend | _models(ax, data, "prediction", task, is_curve)


def _apart(ax: Axes, data: pd.DataFrame, task: SearchedTask, is_curve: bool) -> Legend:
    ax.axhline(0, color=GREY, lw=0.8)
    return _models(ax, data, "residual", task, is_curve)


def _models(ax: Axes, data: pd.DataFrame, y: str, task: SearchedTask, is_curve: bool) -> Legend:
    """Bars span ± 2 standard errors of the simulation."""
    legend = Legend()
    for number, (theory, style) in enumerate(task.styles.items()):
        own, dashes = data[data["theory"] == theory], DASHES[number % len(DASHES)]
        if is_curve:
            for _, rows in own.sort_values("x").groupby("series", sort=False):
                (legend[theory],) = ax.plot(rows["x"], rows[y], c=style["color"], ls=dashes, lw=1.3)
        else:
            x, errors = own["x"] + 0.7 * ((number + 0.5) / len(task.styles) - 0.5), 2 * own["se"]
            legend[theory] = ax.errorbar(x, own[y], errors, ls="", ms=3.5, elinewidth=0.8, **style)
    return legend


def _pooled(pooled: Comparisons, label: str) -> pd.DataFrame:
    people = pd.DataFrame({label: pooled.labels, "trials": pooled.counts, "human": pooled.people})
    return by_theory(people, pooled.theories)


def _single_trials(task: SearchedTask, fit: TrialFit, by: str, ax: Axes) -> Axes:
    if by != "block":
        pools = [fit.by_item] if by == "item" else fit.calibration.values()
        label, title, dash = (
            ("item", "By item", "") if by == "item" else ("bin", "Calibration", "-")
        )
        data = pd.concat([_pooled(each, label) for each in pools], ignore_index=True)
        line = {"ls": dash, "lw": 1, "ms": 4}
        return plotting.against_people(ax, data, task.styles, title, task.measured, **line)
    data = _pooled(fit.by_block, fit.axis).astype({fit.axis: float})
    legend = _beside(ax, data.assign(x=data[fit.axis], series=""), task, is_curve=True)
    ax.locator_params(axis="x", integer=True, nbins=5)
    xlabel = "block, in the order run" if fit.axis == "block" else "trial (pooled in tenths)"
    return finish(ax, data, legend, title="By block", xlabel=xlabel, ylabel=fit.measured[1])


def _viewings(task: SearchedTask) -> dict[str, Json]:
    """Return how each condition shows a board, if the task has a value for each time shown."""
    conditions = task.conditions if task.described["measure"].get("by") == "item" else []
    return {c["name"]: c["design"]["viewing"] for c in conditions if "viewing" in c["design"]}


def _recall_curves(task: SearchedTask, data: pd.DataFrame, ax: Axes) -> Axes:
    """People are points. Each theory is a line, in a band of ± 2 standard errors."""
    data, viewings = data.assign(seconds=data["cell"].astype(float)), _viewings(task)
    skills = sorted({viewing["nodes"] for viewing in viewings.values()})
    kinds = list(dict.fromkeys(viewing["arrangement"] for viewing in viewings.values()))
    dashes, people = dict(zip(product(task.styles, kinds), cycle(DASHES))), Legend()
    for (condition, theory), rows in data.sort_values("seconds").groupby(["condition", "theory"]):
        viewing, x, y = viewings[str(condition)], rows["seconds"], rows["prediction"]
        colour = plotting.style_at(skills.index(viewing["nodes"]))["color"]
        kind, line = kinds.index(viewing["arrangement"]), (str(theory), viewing["arrangement"])
        face = "white" if kind else colour
        (people[str(condition)],) = ax.plot(x, rows["human"], "os^"[kind], c=colour, mfc=face, ms=4)
        ax.plot(x, y, color=colour, lw=1.2, ls=dashes[line], zorder=1)
        ax.fill_between(x, y - 2 * rows["se"], y + 2 * rows["se"], color=colour, alpha=0.15, lw=0)
    legend = {f"people: {name}": people[name] for name in viewings if name in people}
    for (theory, arrangement), dash in dashes.items():
        (legend[f"{theory}: {arrangement}"],) = ax.plot([], color="black", lw=1.2, ls=dash)
    plotting.logarithmic_at(ax, sorted(set(data["seconds"])))
    ax.set_ylim(bottom=0)
    title = f"Best models for {task.name}"
    return finish(ax, data, legend, title=title, xlabel="time shown (s)", ylabel=task.measured)


def has_times(record: Record, index: int) -> bool:
    described = record.task(index)
    has_quantiles = bool(described["measure"].get("quantiles") and described["plotted"])
    return has_quantiles or record.fresh_results().tasks[index].times is not None


def plot_times(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot the distributions of a task of ``choices-and-times`` or ``time-quantiles``."""
    own = SearchedTask(source, task)
    if not has_times(own.record, own.index):
        raise InputError(f"{task} holds no distributions of times. Use plot_predictions.")
    densities, ax = own.result.times, axes(ax, plotting.WIDE)
    return _densities(own, densities, ax) if densities else _quantiles(own, ax)


def _densities(task: SearchedTask, times: TimeDensities, ax: Axes) -> Axes:
    """Each category has a row of its own, and all have one scale."""
    edges, legend, tables = np.array(times.edges_ms), Legend(), []
    middles = (edges[1:] + edges[:-1]) / 2
    models = {name: times.theories[name] for name in task.styles if name in times.theories}
    everyone = {"people": times.people, **models}
    height = 1100 * max(max(each) for own in everyone.values() for each in own.values())
    for row, category in enumerate(reversed(times.people)):
        floor = row * height
        for name, own in everyone.items():
            per_second = 1000 * np.array(own[category])
            if own is times.people:
                legend[name] = ax.bar(middles, per_second, edges[1], floor, color="#d0d0d0")
            else:
                colour = task.styles[name]["color"]
                (legend[name],) = ax.plot(middles, floor + per_second, color=colour, lw=1.3)
            about = {"source": name, "response": category}
            tables.append(pd.DataFrame({**about, "time_ms": middles, "density_per_s": per_second}))
        ax.axhline(floor, color=GREY, lw=0.6)
        ax.text(
            edges[-1], floor + 0.8 * height, literal(f"response {category}"), ha="right", size=8
        )
    tick, rows = float(f"{height / 2:.1g}"), len(times.people)
    places = [row * height + at for row in range(rows) for at in (0, tick)]
    ax.set_yticks(places, ["0", f"{tick:g}"] * rows)
    ax.set(xlim=(0, edges[-1]), ylim=(0, height * rows))
    data = pd.concat(tables, ignore_index=True)
    return finish(ax, data, legend, xlabel="response time (ms)", ylabel="density (per s)")


def _quantiles(task: SearchedTask, ax: Axes) -> Axes:
    """Of many groups, the first few are drawn."""
    data = pd.DataFrame(task.described["human"]).rename(columns={"value": "human"})
    parts = data["cell"].str.rpartition(" ")
    groups = parts[0].str.rstrip(":")
    groups = data["condition"] + " " + groups if data["condition"].nunique() > 1 else groups
    data = data.assign(group=groups, quantile=parts[2].astype(float))
    dashes, legend = dict(zip(task.styles, cycle(DASHES))), Legend()
    data = data.assign(**{f"model: {name}": fit.predictions for name, fit in task.fits.items()})
    for colour, (group, rows) in zip(COLOURS, data.groupby("group", sort=False), strict=False):
        shares = rows["quantile"]
        (legend[f"people: {group}"],) = ax.plot(rows["human"], shares, "o", c=colour, ms=4)
        for theory, dash in dashes.items():
            ax.plot(rows[f"model: {theory}"], shares, color=colour, ls=dash, lw=1)
    legend |= {
        theory: ax.plot([], color="black", ls=dash, lw=1)[0] for theory, dash in dashes.items()
    }
    ax.set_ylim(0, 1)
    count = groups.nunique()
    title = f"The first {len(COLOURS)} of {count} groups" if count > len(COLOURS) else ""
    labels = {"xlabel": "response time (ms)", "ylabel": "cumulative share"}
    return finish(ax, data, legend, title=title, **labels)
