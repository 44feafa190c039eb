"""People's values beside the best models' predictions, and what is left between them."""

import math
import re
from itertools import cycle, product

import attrs
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Json
from chrest_sim.data.column_names import natural
from chrest_sim.studies.results.results import Comparisons, TimeDensities, TrialFit
from chrest_sim.studies.results.verdicts import MEAN_RATING
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.plotting import COLOURS, DASHES, GREY, axes, finish, literal, the_rest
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
        return _recall_curves(own, axes(ax, plotting.WIDE))
    return _in_panels(own, own.predictions(), ax, "Best models", own.measured)


def plot_residuals(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot, for each item or block, how far people lie above each theory's best model."""
    own = SearchedTask(source, task)
    data = own.predictions()
    data["residual"] = data["human"] - data["prediction"]
    ylabel = f"people − model, {own.measured}"
    return _in_panels(own, data, ax, "Residuals of the best models", ylabel)


def plot_check(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot people's accuracy by block, in the central 95% of what each fitted theory simulates.

    Each condition has a panel.
    """
    own = SearchedTask(source, task)
    checks = {
        theory: fit.check
        for theory, fit in own.entries.items()
        if fit.check and theory in own.styles
    }
    data = pd.DataFrame(
        {"theory": theory, **attrs.asdict(cell)}
        for theory, each in checks.items()
        for cell in each.blocks
    )
    if data.empty:
        raise plotting.NothingToDrawError(
            f"{task} has no simulated blocks. It needs single trials."
        )
    is_accuracy = data["response"] == ""
    data = data[is_accuracy] if is_accuracy.any() else data
    names = sorted(data["condition"].unique(), key=natural)[:MOST_PANELS]
    ax = axes(
        ax, (7.0, 0.9 + 1.9 * math.ceil(len(names) / PANELS_ACROSS)) if names[1:] else plotting.WIDE
    )
    titles = [f"condition {name}" for name in names]
    for name, panel in zip(names, plotting.panels(ax, titles, PANELS_ACROSS), strict=True):
        for theory, dash in zip(checks, cycle(DASHES)):
            rows = data[(data["condition"] == name) & (data["theory"] == theory)]
            colour = own.styles[theory]["color"]
            panel.fill_between(
                rows["block"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0
            )
            panel.plot(rows["block"], rows["model"], color=colour, ls=dash, lw=1.2, label=theory)
        panel.plot(rows["block"], rows["people"], "o", c="black", ms=3, zorder=3, label="people")
        panel.locator_params(axis="x", integer=True, nbins=5)
    has_blocks = own.result.trials and own.result.trials.axis == "block"
    xlabel = "block, in the order run" if has_blocks else "trial (first of each tenth)"
    ylabel = "proportion correct" if is_accuracy.any() else f"P({data['response'].iloc[0]})"
    ylabel = MEAN_RATING if (data["response"] == MEAN_RATING).all() else ylabel
    return finish(
        ax,
        data,
        the_rest(own.hidden),
        title="People, and 95% of each theory's simulations",
        xlabel=xlabel,
        ylabel=ylabel,
    )


def _is_curve(task: SearchedTask, groups: "pd.Series[str]") -> bool:
    """A replay does not say by what it was pooled, but blocks are counted and items are named."""
    names = {each["name"] for each in task.conditions[0]["design"]["stimuli"]}
    counted = all(re.fullmatch(r"0|[1-9]\d*", each) for each in groups) and groups.nunique() > 1
    by = task.described.measure.get("by")
    return counted and (by == "block" or (by == "trial" and not names >= set(groups)))


def _in_panels(
    task: SearchedTask, data: pd.DataFrame, ax: Axes | None, subject: str, ylabel: str
) -> Axes:
    """Draw the data's residuals if it has them, and otherwise the people and the predictions."""
    names = list(data["condition"].unique())
    # Conditions get panels, unless each has only one value.
    has_panels = 1 < len(names) < len(data.drop_duplicates(["condition", "cell"]))
    shown = names[:MOST_PANELS] if has_panels else [""]
    height = 0.9 + 1.9 * math.ceil(len(shown) / PANELS_ACROSS)
    ax = axes(ax, (7.0, height) if has_panels else plotting.WIDE)
    y = "residual" if "residual" in data else "prediction"
    parts = data["cell"].str.partition(": ")
    if len(names) > 1 and not has_panels:
        xlabel, table = "condition", data.assign(x=data["condition"])
    elif _is_curve(task, parts[0]) and parts[2].nunique() <= MOST_SERIES:
        xlabel, table = "block", data.assign(x=parts[0].astype(int), series=parts[2])
    else:
        xlabel, table = "item", data.assign(x=data["cell"])
    for name, panel in zip(shown, plotting.panels(ax, shown, PANELS_ACROSS), strict=True):
        own = table[table["condition"] == name] if name else table
        if y == "residual":
            panel.axhline(0, color=GREY, lw=0.8)
        if xlabel == "block":
            _draw_curves(panel, own, y, task)
        else:
            _draw_items(panel, own, y, task, across=min(len(shown), PANELS_ACROSS))
    title = f"{subject} for {task.name}"
    if has_panels and len(names) > len(shown):
        title += f": {len(shown)} of {len(names)} conditions"
    return finish(ax, data, the_rest(task.hidden), title=title, xlabel=xlabel, ylabel=ylabel)


def _draw_curves(ax: Axes, data: pd.DataFrame, y: str, task: SearchedTask) -> None:
    if y == "prediction":
        for marker, (series, rows) in zip("os^D", data.groupby("series", sort=False), strict=False):
            people, label = rows.drop_duplicates("x"), f"people {series}".strip()
            ax.plot(people["x"], people["human"], marker, c="black", ms=3, zorder=3, label=label)
    for (theory, style), dash in zip(task.styles.items(), cycle(DASHES)):
        for _, rows in data[data["theory"] == theory].sort_values("x").groupby("series"):
            ax.plot(rows["x"], rows[y], c=style["color"], ls=dash, lw=1.3, label=theory)
    ax.locator_params(axis="x", integer=True, nbins=5)


def _draw_items(ax: Axes, data: pd.DataFrame, y: str, task: SearchedTask, across: int) -> None:
    """People are bars. Each theory is a point, with ± 2 standard errors of the simulation."""
    places, names = pd.factorize(data["x"])
    data = data.assign(x=places)
    if y == "prediction":
        people = data.drop_duplicates("x")
        ax.bar(people["x"], people["human"], 0.85, color="#d9d9d9", label="people")
    for number, (theory, style) in enumerate(task.styles.items()):
        own = data[data["theory"] == theory]
        x = own["x"] + 0.7 * ((number + 0.5) / len(task.styles) - 0.5)
        ax.errorbar(x, own[y], 2 * own["se"], ls="", ms=3.5, elinewidth=0.8, label=theory, **style)
    every = math.ceil(len(names) * across / MOST_NAMED_CELLS)
    plotting.name_ticks(ax, range(0, len(names), every), names[::every], 36 / across)
    ax.set_xlim(-0.7, len(names) - 0.3)


def _pooled(pooled: Comparisons, label: str) -> pd.DataFrame:
    people = pd.DataFrame({label: pooled.labels, "trials": pooled.counts, "human": pooled.people})
    return by_theory(people, pooled.theories)


def _single_trials(task: SearchedTask, fit: TrialFit, by: str, ax: Axes) -> Axes:
    if by == "block":
        data = _pooled(fit.by_block, fit.axis).astype({fit.axis: float})
        _draw_curves(ax, data.assign(x=data[fit.axis], series=""), "prediction", task)
        xlabel = "block, in the order run" if fit.axis == "block" else "trial (pooled in tenths)"
        return finish(
            ax, data, the_rest(task.hidden), title="By block", xlabel=xlabel, ylabel=fit.measured[1]
        )
    if by == "item":
        data = _pooled(fit.by_item, "item")
    else:
        data = pd.concat([_pooled(p, "bin") for p in fit.calibration.values()], ignore_index=True)
    data = data[data["theory"].isin(task.styles)]
    title, dash = ("By item", "") if by == "item" else ("Calibration", "-")
    is_crowded = len(data) > MOST_NAMED_CELLS * len(task.styles)
    dots = {"ms": 2.7, "mew": 0, "alpha": 0.5} if is_crowded else {"ms": 4}
    styles = {name: style | dots | {"ls": dash, "lw": 1} for name, style in task.styles.items()}
    return plotting.against_people(ax, data, styles, title, task.measured, task.hidden)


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
    return finish(ax, data, title=title, xlabel="time shown (s)", ylabel=task.measured)


def plot_times(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot the distributions of a task of ``choices-and-times`` or ``time-quantiles``."""
    own = SearchedTask(source, task)
    if own.result.times:
        return _densities(own, own.result.times, axes(ax, plotting.WIDE))
    if own.described.measure.get("quantiles") and own.described.plotted:
        return _quantiles(own, axes(ax, plotting.WIDE))
    raise plotting.NothingToDrawError(f"{task} has no distribution of times. Use plot_predictions.")


def _densities(task: SearchedTask, times: TimeDensities, ax: Axes) -> Axes:
    """Each category has a row of its own, and all have one scale."""
    edges = np.array(times.edges_ms)
    middles = (edges[1:] + edges[:-1]) / 2
    models = {name: times.theories[name] for name in task.styles if name in times.theories}
    everyone = {"people": times.people, **models}
    height = 1100 * max(max(each) for own in everyone.values() for each in own.values())
    tables = []
    for row, category in enumerate(reversed(times.people)):
        floor = row * height
        for name, own in everyone.items():
            per_second = 1000 * np.array(own[category])
            y = floor + per_second
            if own is times.people:
                ax.stairs(y, edges, baseline=floor, fill=True, color="#d0d0d0", label=name)
            else:
                ax.plot(middles, y, color=task.styles[name]["color"], lw=1.3, label=name)
            about = {"source": name, "response": category}
            tables.append(pd.DataFrame({**about, "time_ms": middles, "density_per_s": per_second}))
        ax.axhline(floor, color=GREY, lw=0.6)
        caption = literal(f"response {category}")
        ax.text(edges[-1], floor + 0.8 * height, caption, ha="right", size=8)
    tick, rows = float(f"{height / 2:.1g}"), len(times.people)
    places = [row * height + at for row in range(rows) for at in (0, tick)]
    ax.set_yticks(places, ["0", f"{tick:g}"] * rows)
    ax.set(xlim=(0, edges[-1]), ylim=(0, height * rows))
    data = pd.concat(tables, ignore_index=True)
    return finish(
        ax, data, the_rest(task.hidden), xlabel="response time (ms)", ylabel="density (per s)"
    )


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
    count = groups.nunique()
    title = f"The first {len(COLOURS)} of {count} groups" if count > len(COLOURS) else ""
    return finish(
        ax,
        data,
        the_rest(task.hidden),
        title=title,
        xlabel="response time (ms)",
        ylabel="cumulative share",
    )
