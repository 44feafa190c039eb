"""People's values beside the best models' predictions, and what is left between them."""

import math
import re
from functools import partial
from itertools import cycle, product

import attrs
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Json
from chrest_sim.data.column_names import natural
from chrest_sim.studies.results.results import TimeDensities, TrialFit
from chrest_sim.studies.results.verdicts import MEAN_RATING
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.layout import PANEL, SQUARE, WIDE, Panels, axes, literal
from chrest_sim.views.figures.plotting import (
    COLOURS,
    DASHES,
    GREY,
    PEOPLE,
    NothingToDrawError,
    by_condition,
    finish,
    the_rest,
)
from chrest_sim.views.figures.searched_task import SearchedTask, Source, pooled_rows

VIEWS = "item", "block", "calibration"
MOST_SERIES = 4
INCHES_PER_ITEM = 0.125
MOST_NAMED_ITEMS = 64
"""More single trials' items than this are drawn as a scatter, which names only its worst misses."""
NAMED_MISSES = 3
FEW_LEFT = 0.5
"""A curve's point is hollow if it is of under this share of its condition's people."""
SIMULATION_ERROR = "± 2 SE of the\nsimulation"


def plot_predictions(
    source: Source, task: str, ax: Axes | None = None, *, by: str = "item"
) -> Axes:
    """Plot the human data beside each theory's best model, with a panel for each condition.

    ``source`` is an archive, or what ``read_record`` returned. A fit to single trials is drawn
    ``by`` "item", by "block", or as its "calibration": how often something happened, against how
    likely the model thought it.

    The curve by block shows the mean and standard error over people, and marks the end of training.
    Where the data have no blocks, it pools the trials in tenths. If people trained for different
    lengths, their tests are lined up after the longest training.
    """
    own, by = SearchedTask(source, task), as_spelt(by, VIEWS, "view")
    if trials := own.result.trials:
        views = {"item": _trials_by_item, "block": _trials_by_block, "calibration": _calibration}
        return views[by](own, trials, ax)
    if _viewings(own):
        return _recall_curves(own, axes(ax, WIDE))
    return _cells(own, own.predictions(), ax, "Best models", own.measured)


def plot_residuals(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot, for each item or block, how far people lie above each theory's best model."""
    own = SearchedTask(source, task)
    data = own.predictions()
    data["residual"] = data["human"] - data["prediction"]
    return _cells(own, data, ax, "Residuals", f"people − model, {own.measured}")


def plot_check(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot a predictive check: people's accuracy by block, in 95% of each theory's simulations.

    It needs a fit to single trials. Each condition has a panel.
    """
    own = SearchedTask(source, task)
    data = pd.DataFrame(
        {"theory": theory, **attrs.asdict(cell)}
        for theory, fit in own.entries.items()
        if fit.check and theory in own.styles
        for cell in fit.check.blocks
    )
    if data.empty:
        raise NothingToDrawError(f"{task} has no simulated blocks. It needs single trials.")
    if (is_accuracy := data["response"] == "").any():
        data, ylabel = data[is_accuracy], "proportion correct"
    else:
        response = data["response"].iloc[0]
        ylabel = response if response == MEAN_RATING else f"P({response})"

    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        for (theory, style), dash in zip(own.styles.items(), cycle(DASHES)):
            if len(cells := rows[rows["theory"] == theory]):
                x, colour = cells["block"], style["color"]
                panel.fill_between(x, cells["low"], cells["high"], color=colour, alpha=0.15, lw=0)
                panel.plot(x, cells["model"], color=colour, ls=dash, lw=1.2, label=theory)
        people = rows.drop_duplicates("block")
        panel.plot(people["block"], people["people"], label="people", **PEOPLE)
        panel.locator_params(axis="x", integer=True, nbins=5)

    has_blocks = own.result.trials and own.result.trials.axis == "block"
    return by_condition(
        ax,
        _in_order_of_conditions(data),
        draw,
        the_rest(own.hidden),
        title="People, and 95% of each theory's simulations",
        xlabel="block, in the order run" if has_blocks else "trial (first of each tenth)",
        ylabel=ylabel,
    )


def _in_order_of_conditions(data: pd.DataFrame) -> pd.DataFrame:
    names = sorted(data["condition"].unique(), key=natural)
    return data.sort_values("condition", key=lambda each: each.map(names.index), kind="stable")


def _what_cells_are(task: SearchedTask, groups: "pd.Series[str]") -> str:
    """A replay does not say by what it was pooled, but blocks are counted and items are named."""
    if _viewings(task):
        return "time shown (s)"
    by = task.described.measure.get("by")
    names = {s["name"] for each in task.conditions for s in each["design"]["stimuli"]}
    if by == "item" or task.result.trials or (by != "block" and names >= set(groups)):
        return "item"
    is_counted = all(re.fullmatch(r"0|[1-9]\d*", each) for each in groups) and groups.nunique() > 1
    return "block" if is_counted and by in ("block", "trial") else "group of trials"


def _cells(
    task: SearchedTask, data: pd.DataFrame, ax: Axes | None, subject: str, ylabel: str
) -> Axes:
    """Draw the data's residuals if it has them, and otherwise the people and the predictions."""
    x = "item" if "item" in data else "cell"
    if task.result.trials:
        data = _in_order_of_conditions(data)
    parts, legend = data[x].str.partition(": "), the_rest(task.hidden)
    xlabel = _what_cells_are(task, parts[0])
    labels = {"title": f"{subject} for {task.name}", "xlabel": xlabel, "ylabel": ylabel}
    if xlabel == "block" and parts[2].nunique() <= MOST_SERIES:
        data = data.assign(block=parts[0].astype(int), series=parts[2])
        return by_condition(ax, data, partial(_draw_blocks, task), legend, PANEL, "xy", **labels)
    if "se" in data and data["se"].max() > 1e-9:
        legend = {SIMULATION_ERROR: Line2D([], [], c=GREY, marker="|", ms=9, ls=""), **legend}
    items = data.groupby("condition")[x].nunique()
    if len(items) > 1 and items.max() == 1:
        ax = axes(ax, (max(WIDE[0], _width_for(len(items))), WIDE[1]))
        _draw_items(task, "condition", ax, data)
        return finish(ax, data, legend, **labels | {"xlabel": "condition"})
    size = max(PANEL[0], _width_for(items.max())), PANEL[1]
    return by_condition(ax, data, partial(_draw_items, task, x), legend, size, "y", **labels)


def _width_for(items: int) -> float:
    return INCHES_PER_ITEM * min(items, MOST_NAMED_ITEMS)


def _draw_theories(task: SearchedTask, ax: Axes, data: pd.DataFrame, x: str, y: str) -> None:
    for (theory, style), dash in zip(task.styles.items(), cycle(DASHES)):
        rows = data[data["theory"] == theory].sort_values(x)
        marker = style["marker"] if len(rows) == 1 else ""
        ax.plot(rows[x], rows[y], c=style["color"], ls=dash, marker=marker, lw=1.3, label=theory)
    ax.locator_params(axis="x", integer=True, nbins=5)


def _draw_blocks(task: SearchedTask, ax: Axes, data: pd.DataFrame) -> None:
    if is_residual := "residual" in data:
        ax.axhline(0, color=GREY, lw=0.8)
    for marker, (series, rows) in zip("os^D", data.groupby("series", sort=False), strict=False):
        if not is_residual:
            people, label = rows.drop_duplicates("block"), f"people {series}".strip()
            style: plotting.Style = PEOPLE | {"marker": marker}
            ax.plot(people["block"], people["human"], label=label, **style)
        _draw_theories(task, ax, rows, "block", "residual" if is_residual else "prediction")


def _draw_items(task: SearchedTask, x: str, ax: Axes, data: pd.DataFrame) -> None:
    """People are bars. Each theory is a point, with ± 2 standard errors of the simulation."""
    places, names = pd.factorize(data[x])
    data = data.assign(place=places)
    if is_residual := "residual" in data:
        ax.axhline(0, color=GREY, lw=0.8)
    else:
        people = data.drop_duplicates("place")
        ax.bar(people["place"], people["human"], 0.85, color="#d9d9d9", label="people")
    for number, (theory, style) in enumerate(task.styles.items()):
        own = data[data["theory"] == theory]
        beside = own["place"] + 0.7 * ((number + 0.5) / len(task.styles) - 0.5)
        y, error = own["residual" if is_residual else "prediction"], 2 * own.get("se", 0)
        ax.errorbar(beside, y, error, ls="", ms=3.5, elinewidth=0.8, label=theory, **style)
    every = math.ceil(len(names) / MOST_NAMED_ITEMS)
    plotting.name_ticks(ax, range(0, len(names), every), list(names[::every]))
    ax.set_xlim(-0.7, len(names) - 0.3)


def _trials_by_item(task: SearchedTask, fit: TrialFit, ax: Axes | None) -> Axes:
    data = pooled_rows(fit.by_item, "item", task.styles)
    if data.groupby("condition")["item"].nunique().max() <= MOST_NAMED_ITEMS:
        return _cells(task, data, ax, "Best models", task.measured)
    ax, leader = axes(ax, (3.4, 3.0)), next(iter(task.styles))
    _name_misses(ax, data[data["theory"] == leader])
    dots = {"ls": "", "ms": 2.7, "mew": 0, "alpha": 0.5}
    styles = {name: style | dots for name, style in task.styles.items()}
    title = f"Items, naming the worst misses of {leader}"
    return plotting.against_people(ax, data, styles, title, task.measured, task.hidden)


def _name_misses(ax: Axes, data: pd.DataFrame) -> None:
    """The names go in the two corners that a fit leaves empty."""
    data = data.assign(miss=data["human"] - data["prediction"]).sort_values("miss")
    has_conditions = data["condition"].nunique() > 1
    corners = [
        (data.query("miss > 0").tail(NAMED_MISSES), "left", 0.02, 0.88),
        (data.query("miss < 0").head(NAMED_MISSES), "right", 0.98, 0.2),
    ]
    for misses, side, x, top in corners:
        line = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (1 - round(x), 0.5)}
        for place, row in enumerate(misses.sort_values("human")[::-1].to_dict("records")):
            name = f"{row['item']} in {row['condition']}" if has_conditions else row["item"]
            point, at = (row["prediction"], row["human"]), (x, top - 0.05 * place)
            ax.annotate(
                literal(name), point, at, "data", "axes fraction", line, ha=side, size=7, zorder=4
            )


def _calibration(task: SearchedTask, fit: TrialFit, ax: Axes | None) -> Axes:
    data = pd.concat(pooled_rows(fit.calibration[name], "bin", [name]) for name in task.styles)
    styles = {name: style | {"ms": 4, "lw": 1} for name, style in task.styles.items()}
    ax = axes(ax, SQUARE)
    return plotting.against_people(ax, data, styles, "Calibration", task.measured, task.hidden)


def _trials_by_block(task: SearchedTask, fit: TrialFit, ax: Axes | None) -> Axes:
    x = fit.axis
    data = pooled_rows(fit.by_block, x, task.styles).astype({x: float})
    if fit.training_ends:
        data["training_ends"] = data["condition"].map(fit.training_ends)

    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        _draw_people(panel, rows.drop_duplicates(x), x)
        _draw_theories(task, panel, rows, x, "prediction")
        if end := fit.training_ends.get(rows["condition"].iloc[0]):
            panel.axvline(end, color=GREY, lw=0.8, ls=":", label="end of training")

    is_pooled = not fit.by_block.conditions and len({c["group"] for c in task.conditions}) > 1
    return by_condition(
        ax,
        _in_order_of_conditions(data),
        draw,
        the_rest(task.hidden),
        title=f"Best models for {task.name}" + (", all conditions pooled" if is_pooled else ""),
        xlabel="block, in the order run" if x == "block" else "trial (pooled in tenths)",
        ylabel=fit.measured[1],
    )


def _draw_people(ax: Axes, points: pd.DataFrame, x: str) -> None:
    """Where the quick learners have stopped, the rest would mislead, so they look different."""
    if "participants" not in points or points["participants"].max() == 1:
        ax.plot(points[x], points["human"], label="people", **PEOPLE)
        return
    are_few = points["participants"] < FEW_LEFT * points["participants"].max()
    kinds = [("people ± SE", ~are_few, "black"), ("under half of\nthe people", are_few, "white")]
    for label, chosen, fill in kinds:
        if len(own := points[chosen]):
            ax.errorbar(own[x], own["human"], own["human_se"], mfc=fill, label=label, **PEOPLE)


def _viewings(task: SearchedTask) -> dict[str, Json]:
    """Return how each condition shows a board, if the task has a value for each time shown."""
    conditions = task.conditions if task.described.measure.get("by") == "item" else []
    return {c["name"]: c["design"]["viewing"] for c in conditions if "viewing" in c["design"]}


def _recall_curves(task: SearchedTask, ax: Axes) -> Axes:
    """People are points. Each theory is a line, in a band of ± 2 standard errors."""
    data, viewings = task.predictions(), _viewings(task)
    data["seconds"] = data["cell"].astype(float)
    skills = sorted({viewing["nodes"] for viewing in viewings.values()})
    kinds = list(dict.fromkeys(viewing["arrangement"] for viewing in viewings.values()))
    dashes = dict(zip(product(task.styles, kinds), cycle(DASHES)))
    for name, viewing in viewings.items():
        colour = plotting.style_at(skills.index(viewing["nodes"]))["color"]
        kind = kinds.index(viewing["arrangement"])
        point = {"c": colour, "mfc": "white" if kind else colour, "label": f"people: {name}"}
        own = data[data["condition"] == name].sort_values("seconds")
        for theory, rows in own.groupby("theory"):
            x, y, error = rows["seconds"], rows["prediction"], 2 * rows["se"]
            ax.plot(x, rows["human"], "os^"[kind], ms=4, **point)
            ax.plot(x, y, color=colour, lw=1.2, ls=dashes[str(theory), kinds[kind]], zorder=1)
            ax.fill_between(x, y - error, y + error, color=colour, alpha=0.15, lw=0)
    for (theory, kind), dash in dashes.items():
        ax.plot([], color="black", lw=1.2, ls=dash, label=f"{theory}: {kind}")
    plotting.logarithmic_at(ax, sorted(set(data["seconds"])))
    ax.set_ylim(bottom=0)
    title = f"Best models for {task.name}"
    legend = {SIMULATION_ERROR: Patch(color=GREY, alpha=0.15), **the_rest(task.hidden)}
    return finish(ax, data, legend, title=title, xlabel="time shown (s)", ylabel=task.measured)


def plot_times(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot the distribution of people's response times beside that of each theory's best model.

    The task's measure must be ``choices-and-times`` or ``time-quantiles``.
    """
    own = SearchedTask(source, task)
    if own.result.times:
        return _densities(own, own.result.times, ax)
    if own.described.measure.get("quantiles") and own.described.plotted:
        return _quantiles(own, axes(ax, WIDE))
    raise NothingToDrawError(f"{task} has no distribution of times. Use plot_predictions.")


def _densities(task: SearchedTask, times: TimeDensities, ax: Axes | None) -> Axes:
    edges = np.array(times.edges_ms)
    middles, tables = (edges[1:] + edges[:-1]) / 2, []
    models = {name: times.theories[name] for name in task.styles if name in times.theories}
    panels = Panels(ax, len(times.people), (2.2, 1.6), "xy")
    for category, panel in zip(times.people, panels.each, strict=True):
        for name, own in [("people", times.people), *models.items()]:
            per_second = 1000 * np.array(own[category])
            if own is times.people:
                panel.bar(middles, per_second, np.diff(edges), color="#d0d0d0", label=name)
            else:
                panel.plot(middles, per_second, c=task.styles[name]["color"], lw=1.3, label=name)
            about = {"source": name, "response": category}
            tables.append(pd.DataFrame({**about, "time_ms": middles, "density_per_s": per_second}))
        panel.locator_params(axis="x", nbins=4)
    panels.arrange([f"response {category}" for category in times.people])
    data, legend = pd.concat(tables), the_rest(task.hidden)
    return finish(panels.ax, data, legend, xlabel="response time (ms)", ylabel="density (per s)")


def _quantiles(task: SearchedTask, ax: Axes) -> Axes:
    """Of many groups, the first few are drawn."""
    data = pd.DataFrame(task.described.human).rename(columns={"value": "human"})
    parts = data["cell"].str.rpartition(" ")
    groups = parts[0].str.rstrip(":")
    groups = data["condition"] + " " + groups if data["condition"].nunique() > 1 else groups
    data = data.assign(group=groups, quantile=parts[2].astype(float))
    data = data.assign(**{f"model: {t}": task.best_fit(t).predictions for t in task.styles})
    dashes = dict(zip(task.styles, cycle(DASHES)))
    for colour, (group, rows) in zip(COLOURS, data.groupby("group", sort=False), strict=False):
        ax.plot(rows["human"], rows["quantile"], "o", c=colour, ms=4, label=f"people: {group}")
        for theory, dash in dashes.items():
            ax.plot(rows[f"model: {theory}"], rows["quantile"], color=colour, ls=dash, lw=1)
    for theory, dash in dashes.items():
        ax.plot([], color="black", ls=dash, lw=1, label=theory)
    ax.set_ylim(0, 1)
    legend = the_rest(task.hidden) | the_rest(groups.nunique() - len(COLOURS), "more groups")
    data = data[groups.isin(groups.unique()[: len(COLOURS)])]
    return finish(ax, data, legend, xlabel="response time (ms)", ylabel="cumulative share")
