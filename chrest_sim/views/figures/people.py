"""Each person, in a population or fitted apart: their evidence, parameters and predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.results.individual_fits import IndividualFits, archives_of, read_individuals
from chrest_sim.studies.results.read_archive import read_results
from chrest_sim.studies.results.results import FittedModel, Results
from chrest_sim.studies.results.snapshot import Snapshot
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.layout import Panels, axes, literal
from chrest_sim.views.figures.plotting import GREY, NothingToDrawError, Style, finish
from chrest_sim.views.figures.searched_task import (
    NO_HUMAN_VALUES,
    by_theory,
    measure_in_words,
    pooled_rows,
)

Fits = IndividualFits | Results
Group = Fits | str | Path
MOST_NAMED_PEOPLE, MOST_PARAMETERS = 40, 15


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

    ``source`` is an archive of populations or a folder of fits to each person, or the results that
    either holds. The evidence is the marginal likelihood in the first, and −BIC / 2 in the second.
    """
    group = _group_of(source)
    task = _first(group).task(task).name
    evidence, styles = group.evidence(task), _styles(group, task)
    if task not in group.selections:
        raise InputError("Evidence is of one theory against another. Fit two or more.")
    best, *rivals = list(styles)[: plotting.MOST_THEORIES]
    leads = evidence[best] - evidence[rivals].max(axis=1)
    evidence = evidence.loc[leads.sort_values(ascending=False, kind="stable").index]
    data = evidence[rivals].reset_index(names="participant")
    data = data.melt("participant", var_name="theory", value_name="log_evidence")
    data["log_bayes_factor"] = data["participant"].map(evidence[best]) - data["log_evidence"]
    data["in_favour_of"] = best

    count, thickness = len(evidence), 0.8 / len(rivals)
    is_named = count <= MOST_NAMED_PEOPLE
    ax = axes(ax, (3.2, max(1.3, count * (0.13 + 0.01 * len(rivals))) if is_named else 3.5))
    for number, rival in enumerate(rivals):
        places = np.arange(count) - 0.4 + (number + 0.5) * thickness
        factors = data.loc[data["theory"] == rival, "log_bayes_factor"]
        ax.barh(places, factors, thickness, color=styles[rival]["color"], label=f"against {rival}")
    ax.axvline(0, color=GREY, lw=0.8)
    names = list(map(literal, evidence.index)) if is_named else []
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(count - 0.4, -0.6)
    judged = "marginal likelihood" if isinstance(group, Results) else "BIC"
    title, xlabel = f"Evidence on {task}, by {judged}", f"log Bayes factor in favour of {best}"
    legend = plotting.the_rest(len(styles) - 1 - len(rivals))
    return finish(ax, data, legend, title=title, xlabel=xlabel, ylabel="participant")


def plot_spread(source: Group, theory: str, task: str, ax: Axes | None = None) -> Axes:
    """Plot each person's estimates in order, with their 95% intervals; an open end has an arrow.

    ``source`` is as for ``plot_evidence``. A population's centre is a line, in the band of its own
    interval.
    """
    group = _group_of(source)
    first = _first(group)
    theory, task = as_spelt(theory, first.searched, "theory"), first.task(task).name
    table = group.people() if isinstance(group, Results) else group.comparison()
    table = table[(table["theory"] == theory) & (table["task"] == task)].set_index("participant")
    estimates = table.filter(like="estimate(").dropna(axis=1, how="all").infer_objects()
    every = [str(name).removeprefix("estimate(")[:-1] for name in estimates.select_dtypes("number")]
    if not every:
        raise NothingToDrawError(f"{theory} has no searched number that changes {task}.")
    genes, colour = every[:MOST_PARAMETERS], _styles(group, task)[theory]["color"]
    panels, tables, titles = Panels(ax, len(genes), (1.5, 1.05), share=""), [], []
    for gene, panel in zip(genes, panels.each, strict=True):
        own = pd.DataFrame({k: table[f"{k}({gene})"] for k in ("estimate", "low", "high")})
        own = own.astype(float).dropna(subset="estimate").sort_values("estimate")
        centre = group.best(theory, task) if isinstance(group, Results) else None
        tables.append(_draw_estimates(panel, own, gene, centre, colour).reset_index())
        scale = " (log scale)" if panel.get_yscale() == "log" else ""
        titles.append(plotting.parameter_in_words(gene) + scale)
    panels.arrange(titles)
    is_alone = len(genes) == 1
    return finish(
        panels.ax,
        pd.concat(tables),
        plotting.the_rest(len(every) - len(genes), "more parameters"),
        title=f"Estimates of {theory} on {task}",
        xlabel="participants, in order of their estimates",
        ylabel=plotting.parameter_in_words(genes[0]) if is_alone else "estimate and 95% interval",
    )


def _draw_estimates(
    ax: Axes, people: pd.DataFrame, gene: str, centre: FittedModel | None, colour: str
) -> pd.DataFrame:
    """Return what was drawn. An open end is drawn as far as the farthest of the other values."""
    values = people.to_numpy()
    finite = values[np.isfinite(values)]
    data = people.assign(parameter=gene, rank=np.arange(1, len(people) + 1))
    for end, arrow in (("low", "v"), ("high", "^")):
        data[f"drawn_{end}"] = data[end].clip(finite.min(), finite.max())
        is_open = data[np.isinf(data[end])]
        ax.plot(is_open["rank"], is_open[f"drawn_{end}"], arrow, c=colour, ms=2.5, alpha=0.5)
    ax.vlines(data["rank"], data["drawn_low"], data["drawn_high"], color=colour, lw=0.7, alpha=0.5)
    ax.plot(data["rank"], data["estimate"], "o", c=colour, ms=2.5)
    if centre:
        middle, ends = float(centre.estimates[gene]), np.array(centre.intervals[gene].ends)
        reach = [*finite, middle]
        low, high = np.where(np.isinf(ends), [min(reach), max(reach)], ends)
        ax.axhline(middle, color="black", lw=0.8, label="centre")
        ax.axhspan(low, high, color=GREY, alpha=0.2, lw=0, label="its 95% interval")
        data = data.assign(centre=middle, centre_low=low, centre_high=high)
    plotting.logarithmic(ax, "y", finite if finite.max() > 1 else [])
    ax.set_xticks([])
    return data


def plot_people(source: IndividualFits | str | Path, task: str, ax: Axes | None = None) -> Axes:
    """Plot each person's value for each item against that of their own best model of each theory.

    ``source`` is what ``optimise_each`` returned, or the folder that it filled.
    """
    group = source if isinstance(source, IndividualFits) else read_individuals(source)
    task, tables = group.first.task(task).name, []
    dots = _styles(group, task, ls="", ms=2.7, mew=0, alpha=0.5, rasterized=True)
    for name, path in archives_of(group.folder, group.results).items():
        results = group.results[name]
        if trials := results.task(task).trials:
            measured = trials.measured[0]
            tables.append(pooled_rows(trials.by_item, "item", dots).assign(participant=name))
            continue
        with Archive(path) as archive:
            described = Snapshot.of(archive.header).tasks[task]
        if described.plotted:
            measured, items = measure_in_words(described), [e["cell"] for e in described.human]
            own = pd.DataFrame({"participant": name, "item": items, "human": described.plotted})
            predictions = {t: results.best(t, task).fits[task].predictions for t in dots}
            tables.append(by_theory(own, predictions))
    if not tables:
        raise NothingToDrawError(NO_HUMAN_VALUES.format(task))
    drawn = dict(list(dots.items())[: plotting.MOST_THEORIES])
    ax, hidden = axes(ax, (2.8, 2.6)), len(dots) - len(drawn)
    return plotting.against_people(
        ax, pd.concat(tables), drawn, "Each person's items", measured, hidden
    )
