"""Fits to each participant: their evidence, their parameters, and people against models."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.results.individual_fits import IndividualFits, archives_of, read_individuals
from chrest_sim.views.figures.plotting import (
    GREY,
    PANEL,
    WIDE,
    axes,
    finish,
    literal,
    logarithmic,
    panels,
    style_at,
)

Group = IndividualFits | str | Path
MOST_NAMED_PEOPLE, MOST_GENES, GENES_ACROSS = 40, 12, 3


def _group_of(source: Group) -> IndividualFits:
    return source if isinstance(source, IndividualFits) else read_individuals(source)


def plot_evidence(source: Group, task: str, ax: Axes | None = None) -> Axes:
    """Plot each person's log Bayes factors, of the commonest theory against each other one."""
    group = _group_of(source)
    task = group.first.task(task).name
    evidence = group.evidence(task)
    if task not in group.selections:
        raise InputError("Evidence is of one theory against another. Fit two or more.")
    best, ax = evidence.columns[int(group.selections[task].frequency.argmax())], axes(ax, WIDE)
    leads = evidence.drop(columns=best).rsub(evidence[best], axis=0)
    leads, legend = leads.loc[leads.min(axis=1).sort_values().index], dict[str, object]()
    places, width = np.arange(len(leads)), 0.8 / leads.shape[1]
    for number, rival in enumerate(leads.columns):
        colour = style_at(list(evidence.columns).index(rival))["color"]
        at = places - 0.4 + (number + 0.5) * width
        legend[f"against {rival}"] = ax.bar(at, leads[rival], width, color=colour)
    ax.axhline(0, color=GREY, lw=0.8)
    named = len(leads) <= MOST_NAMED_PEOPLE
    is_long = sum(map(len, leads.index)) > 40
    ax.set_xticks(
        places[: named * len(leads)],
        map(literal, leads.index[: named * len(leads)]),
        rotation=90 * is_long,
    )
    data = (
        evidence.rename_axis("participant")
        .reset_index()
        .melt("participant", None, "theory", "log_evidence")
    )
    labels = {
        "xlabel": "participants, in order of evidence",
        "ylabel": f"log Bayes factor for {best}",
    }
    return finish(ax, data, legend, title=f"Evidence on {task}", **labels)


def spread_size(group: IndividualFits, theory: str, task: str) -> tuple[float, float]:
    genes = min(group.estimates(theory, task).select_dtypes("number").shape[1], MOST_GENES)
    return 7.0, 0.9 + 1.6 * math.ceil(genes / GENES_ACROSS)


def plot_spread(source: Group, theory: str, task: str, ax: Axes | None = None) -> Axes:
    """Plot each person's estimates in order, with their 95% intervals; an open end has an arrow."""
    group = _group_of(source)
    theory, task = as_spelt(theory, group.first.searched, "theory"), group.first.task(task).name
    genes = list(group.estimates(theory, task).select_dtypes("number").columns[:MOST_GENES])
    if not genes:
        raise InputError(f"{theory} has no searched number that changes {task}.")
    table, prefix = group.comparison(), "hierarchical_" * bool(group.hierarchical)
    table = table[(table["theory"] == theory) & (table["task"] == task)].set_index("participant")
    ax, tables = axes(ax, spread_size(group, theory, task)), []
    colour = style_at(list(group.first.searched).index(theory))["color"]
    for gene, panel in zip(genes, panels(ax, genes, GENES_ACROSS, alike=False), strict=True):
        own = pd.DataFrame({k: table[f"{prefix}{k}({gene})"] for k in ("estimate", "low", "high")})
        own = own.astype(float).dropna(subset="estimate").sort_values("estimate")
        places, finite = np.arange(1, len(own) + 1), own.to_numpy()[np.isfinite(own.to_numpy())]
        ends = own.clip(finite.min(), finite.max())
        panel.vlines(places, ends["low"], ends["high"], color=colour, lw=0.7, alpha=0.5)
        panel.plot(places, own["estimate"], "o", c=colour, ms=2.5)
        for end, arrow in (("low", "v"), ("high", "^")):
            is_open = np.isinf(own[end])
            panel.plot(places[is_open], ends[end][is_open], arrow, c=colour, ms=2.5, alpha=0.5)
        logarithmic(panel, "y", finite if finite.max() > 1 else [])
        panel.set_title(literal(gene + " (log scale)" * (panel.get_yscale() == "log")), size=9)
        panel.set_xticks([])
        tables.append(own.assign(parameter=gene).reset_index())
    title = f"{'Hierarchical estimates' if prefix else 'Estimates'} of {theory} on {task}"
    data = pd.concat(tables, ignore_index=True)
    return finish(
        ax, data, title=title, xlabel="participants, sorted afresh in each panel", ylabel="value"
    )


def plot_people(source: Group, task: str, ax: Axes | None = None) -> Axes:
    """Plot people against their own best models, with a point for each item."""
    group, tables, measured = _group_of(source), [], ""
    task = group.first.task(task).name
    for (name, results), path in zip(
        group.results.items(), archives_of(group.folder, group.results).values(), strict=True
    ):
        if trials := results.task(task).trials:
            pooled, measured = trials.by_item, trials.measured[0]
            items, people, theories = pooled.labels, pooled.people, pooled.theories
        else:
            with Archive(path) as archive:
                described = (
                    archive.header.description["tasks"][task]
                    | archive.header.wording["tasks"][task]
                )
            items, people = tuple(each["cell"] for each in described["human"]), described["plotted"]
            theories = {t: results.best(t, task).fits[task].predictions for t in results.searched}
            measured = described["measured"]
        own = (
            pd.DataFrame({"participant": name, "item": items, "human": people}) if people else None
        )
        tables += [
            own.assign(theory=k, prediction=v) for k, v in theories.items() if own is not None
        ]
    if not tables:
        raise InputError(
            f"{task} has no human values on the scale of its predictions, or too many."
        )
    data, ax, legend = pd.concat(tables, ignore_index=True), axes(ax, PANEL), dict[str, object]()
    ends = np.quantile(data[["human", "prediction"]], [0, 1])
    ax.plot(ends, ends, color=GREY, lw=0.8, zorder=0)
    for number, (theory, rows) in enumerate(data.groupby("theory", sort=False)):
        style = {"s": 7, "alpha": 0.5, "lw": 0, "rasterized": True, **style_at(number)}
        legend[str(theory)] = ax.scatter(rows["prediction"], rows["human"], **style)
    labels = {"xlabel": f"predicted {measured}", "ylabel": f"observed {measured}"}
    return finish(ax, data, legend, title="Each person's items", **labels)
