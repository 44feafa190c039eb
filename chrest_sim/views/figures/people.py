"""Each person, in a population or fitted apart: their evidence, parameters and predictions."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.results.individual_fits import IndividualFits, archives_of, read_individuals
from chrest_sim.studies.results.read_archive import read_results
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.snapshot import Snapshot
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.plotting import GREY, WIDE, NothingToDrawError, Style, axes, finish
from chrest_sim.views.figures.searched_task import NO_HUMAN_VALUES, by_theory

Fits = IndividualFits | Results
Group = Fits | str | Path
MOST_NAMED_PEOPLE, MOST_GENES, GENES_ACROSS = 30, 15, 3


def _group_of(source: Group) -> Fits:
    if isinstance(source, IndividualFits | Results):
        return source
    return read_individuals(source) if Path(source).expanduser().is_dir() else read_results(source)


def _first(group: Fits) -> Results:
    return group if isinstance(group, Results) else group.first


def _styles(group: Fits, task: str, **more: object) -> dict[str, Style]:
    """Return each theory's style: the commonest first, where the evidence says which that is."""
    theories, selection = list(_first(group).task(task).free), group.selections.get(task)
    order = np.argsort(-selection.frequency, kind="stable") if selection else range(len(theories))
    styles = plotting.theory_styles(_first(group).searched, **more)
    return {theories[index]: styles[theories[index]] for index in order}


def plot_evidence(source: Group, task: str, ax: Axes | None = None) -> Axes:
    """Plot each person's log Bayes factors, of the commonest theory against each other one.

    In populations they are of the marginal likelihood, and in separate fits of −BIC / 2.
    """
    group = _group_of(source)
    task = _first(group).task(task).name
    evidence, styles = group.evidence(task), _styles(group, task)
    if task not in group.selections:
        raise InputError("Evidence is of one theory against another. Fit two or more.")
    best, *rivals = list(styles)[: plotting.MOST_THEORIES]
    ax = axes(ax, WIDE)
    factors = evidence[list(styles)].rsub(evidence[best], axis=0)
    leads = factors.loc[factors[rivals].min(axis=1).sort_values().index]
    width = 0.8 / len(rivals)
    for number, rival in enumerate(rivals):
        at = np.arange(len(leads)) - 0.4 + (number + 0.5) * width
        ax.bar(at, leads[rival], width, color=styles[rival]["color"], label=f"against {rival}")
    ax.axhline(0, color=GREY, lw=0.8)
    names = list(leads.index) if len(leads) <= MOST_NAMED_PEOPLE else []
    plotting.name_ticks(ax, range(len(names)), names, 40)
    table = evidence[list(styles)].reset_index(names="participant")
    data = table.melt("participant", var_name="theory", value_name="log_evidence")
    data["log_bayes_factor"] = factors.melt()["value"]
    judged = "marginal likelihood" if isinstance(group, Results) else "−ln L + penalty"
    title, ylabel = f"Evidence on {task}, by {judged}", f"log Bayes factor for {best}"
    xlabel = "participants, in order of evidence"
    return finish(ax, data, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_spread(source: Group, theory: str, task: str, ax: Axes | None = None) -> Axes:
    """Plot each person's estimates in order, with their 95% intervals; an open end has an arrow.

    A population's centre is a line, in the band of its own interval.
    """
    group = _group_of(source)
    first = _first(group)
    theory, task = as_spelt(theory, first.searched, "theory"), first.task(task).name
    table = group.people() if isinstance(group, Results) else group.comparison()
    table = table[(table["theory"] == theory) & (table["task"] == task)].set_index("participant")
    estimates = table.filter(like="estimate(").dropna(axis=1, how="all").infer_objects()
    genes = [
        str(name).removeprefix("estimate(")[:-1] for name in estimates.select_dtypes("number")
    ][:MOST_GENES]
    if not genes:
        raise NothingToDrawError(f"{theory} has no searched number that changes {task}.")
    ax = axes(ax, (7.0, 0.9 + 1.6 * math.ceil(len(genes) / GENES_ACROSS)))
    tables = []
    colour = _styles(group, task)[theory]["color"]
    panels = plotting.panels(ax, genes, GENES_ACROSS, alike=False)
    for gene, panel in zip(genes, panels, strict=True):
        own = pd.DataFrame({k: table[f"{k}({gene})"] for k in ("estimate", "low", "high")})
        own = own.astype(float).dropna(subset="estimate").sort_values("estimate")
        places, finite = np.arange(1, len(own) + 1), own.to_numpy()[np.isfinite(own.to_numpy())]
        ends = own.clip(finite.min(), finite.max())
        panel.vlines(places, ends["low"], ends["high"], color=colour, lw=0.7, alpha=0.5)
        panel.plot(places, own["estimate"], "o", c=colour, ms=2.5)
        for end, arrow in (("low", "v"), ("high", "^")):
            is_open = np.isinf(own[end])
            panel.plot(places[is_open], ends[end][is_open], arrow, c=colour, ms=2.5, alpha=0.5)
        if isinstance(group, Results):
            centre = group.best(theory, task)
            band = np.clip(centre.intervals[gene].ends, finite.min(), finite.max())
            panel.axhline(float(centre.estimates[gene]), color="black", lw=0.8, label="centre")
            panel.axhspan(*band, color=GREY, alpha=0.2, lw=0, label="95% interval\nof the centre")
        plotting.logarithmic(panel, "y", finite if finite.max() > 1 else [])
        title = f"{gene} (log scale)" if panel.get_yscale() == "log" else gene
        panel.set_title(plotting.literal(title), size=9)
        panel.set_xticks([])
        tables.append(own.assign(parameter=gene).reset_index())
    title = f"Estimates of {theory} on {task}"
    xlabel = "participants, sorted afresh in each panel"
    return finish(
        ax, pd.concat(tables, ignore_index=True), title=title, xlabel=xlabel, ylabel="value"
    )


def plot_people(source: IndividualFits | str | Path, task: str, ax: Axes | None = None) -> Axes:
    """Plot people who were fitted apart against their own best models, by item."""
    group = source if isinstance(source, IndividualFits) else read_individuals(source)
    task, tables = group.first.task(task).name, []
    for name, path in archives_of(group.folder, group.results).items():
        results = group.results[name]
        if trials := results.task(task).trials:
            pooled, measured = trials.by_item, trials.measured[0]
            items, people, theories = pooled.labels, pooled.people, pooled.theories
        else:
            with Archive(path) as archive:
                described = Snapshot.of(archive.header).tasks[task]
            items, people = tuple(each["cell"] for each in described.human), described.plotted or ()
            theories = {
                t: results.best(t, task).fits[task].predictions for t in results.task(task).free
            }
            measured = described.measured
        if people:
            own = pd.DataFrame({"participant": name, "item": items, "human": people})
            tables.append(by_theory(own, theories))
    if not tables:
        raise NothingToDrawError(NO_HUMAN_VALUES.format(task))
    data = pd.concat(tables, ignore_index=True)
    dots = _styles(group, task, ls="", ms=2.7, mew=0, alpha=0.5, rasterized=True)
    drawn = dict(list(dots.items())[: plotting.MOST_THEORIES])
    return plotting.against_people(
        axes(ax, (4.6, 3.4)), data, drawn, "Each person's items", measured, len(dots) - len(drawn)
    )
