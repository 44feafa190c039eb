"""Known values of a parameter against their estimates."""

from matplotlib.axes import Axes

from chrest_sim.core.names import as_spelt
from chrest_sim.studies.results.analyses import Recovery
from chrest_sim.views.figures import pictures
from chrest_sim.views.figures.plotting import PANEL, finish


def plot_recovery(found: Recovery, theory: str, parameter: str, *, ax: Axes | None = None) -> Axes:
    """Draw a point for each data set. Perfect estimates lie on the line."""
    table, theory = found.table(), as_spelt(theory, found.theories, "theory")
    table = table[table["theory"] == theory]
    parameter = as_spelt(parameter, table["parameter"].unique(), "parameter")
    data = table[table["parameter"] == parameter].infer_objects()
    ax = pictures.axes(ax, PANEL)
    values = sorted([*data["known"], *data["refitted"]])
    ax.plot(values, values, color="0.7", linewidth=1, zorder=0)
    colour = pictures.COLOURS[found.theories.index(theory) % len(pictures.COLOURS)]
    ax.scatter(data["known"], data["refitted"], s=14, color=colour)
    return finish(ax, data, title=f"{theory} {parameter}", xlabel="known", ylabel="refitted")
