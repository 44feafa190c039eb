"""Figures of a discovery: its Pareto front, and its learning curves beside people's."""

import math

import attrs
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.studies.results.discoveries import FOUND, Discovery
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.plotting import COLOURS, GREY, axes, finish, style_at

MOST_PANELS, ACROSS = 12, 3


def plot_front(found: Discovery, ax: Axes | None = None) -> Axes:
    """Plot the held-out −ln L of the front's theories against their number of parameters."""
    ax, test = axes(ax, (6.4, 3.2)), found.held_out
    data = pd.DataFrame(map(attrs.asdict, found.front))
    data["mechanisms"] = data["mechanisms"].map(" ".join)

    ax.plot(
        data["parameters"],
        data["held_out_fitness"],
        "o-",
        color=GREY,
        ms=4,
        label="the front, shared parameters",
    )
    for name, colour, dashes in zip((FOUND, test.rival), COLOURS, ("--", "-."), strict=False):
        data[f"population of {name}"] = fitness = test.fit(name).fitness
        ax.axhline(fitness, color=colour, ls=dashes, lw=1.2, label=f"{name}, population")
    data["ceiling"] = test.ceiling
    ax.axhline(test.ceiling, color="black", ls=":", lw=1.2, label="ceiling")
    ax.locator_params(axis="x", integer=True)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return finish(ax, data, title="Fit and size", xlabel="free parameters", ylabel="held-out −ln L")


def plot_learning(found: Discovery, ax: Axes | None = None) -> Axes:
    """Plot the held-out people's accuracy, and that of simulated ones who answer for themselves."""
    if not found.curves:
        raise plotting.NothingToDrawError("There are too few trials for a learning curve.")
    rows = (attrs.asdict(each) for each in found.curves)
    data = pd.json_normalize(list(rows))
    conditions = list(dict.fromkeys(data["condition"]))[:MOST_PANELS]
    data = data[data["condition"].isin(conditions)]
    ax = axes(ax, (7.4, 1.2 + 1.8 * math.ceil(len(conditions) / ACROSS)))
    panels = plotting.panels(ax, [f"condition {each}" for each in conditions], ACROSS)
    for condition, panel in zip(conditions, panels, strict=True):
        own = data[data["condition"] == condition]
        panel.errorbar(
            own["trial"],
            own["people"],
            own["se"],
            fmt="o",
            color="black",
            ms=3,
            lw=0.8,
            label="people ± SE",
        )
        for number, name in enumerate(found.curves[0].theories):
            panel.plot(
                own["trial"], own[f"theories.{name}"], label=name, **style_at(number, ms=3, lw=1.2)
            )
    return finish(ax, data, title="Learning curves", xlabel="trial", ylabel=found.curves_measure)
