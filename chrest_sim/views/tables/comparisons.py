"""A fair comparison as tables."""

from chrest_sim.core.model.model_set import theory_of
from chrest_sim.studies.validation.comparison import RESAMPLES, Comparison, Estimate
from chrest_sim.views.text.formatting import Column, Section, decimals, number, parameter


def introduction(comparison: Comparison) -> list[str]:
    return [
        f"Comparison on {comparison.study}, task {comparison.task}, seed {comparison.seed}",
        *([f"Tuned by {comparison.tuning}"] if comparison.tuning else []),
        f"Each contender had {comparison.runs:,} fresh runs. Brackets hold 95% intervals.",
    ]


def sections(comparison: Comparison) -> list[Section]:
    found = [_settings(comparison), _scores(comparison)]
    return [*found, _differences(comparison)] if comparison.differences else found


def _interval(estimate: Estimate) -> str:
    if estimate.low == estimate.high:
        return parameter(estimate.value)
    places = decimals((estimate.high - estimate.low) / 2, 2)
    if all(each.is_integer() for each in (estimate.value, estimate.low, estimate.high)):
        places = 0
    return f"{estimate.value:,.{places}f} [{estimate.low:,.{places}f}, {estimate.high:,.{places}f}]"


def _names(comparison: Comparison) -> Column:
    return "contender", [each.name for each in comparison.contenders]


def _settings(comparison: Comparison) -> Section:
    models = [each.model for each in comparison.contenders]
    changed = {
        name: None
        for model in models
        for name, value in model.values().items()
        if value != theory_of(model)().values().get(name)
    }
    columns: list[Column] = [
        ("tuning runs", [f"{each.tuning_runs:,}" for each in comparison.contenders]),
        *(
            (name, [parameter(model.values().get(name, "")) for model in models])
            for name in changed
        ),
    ]
    note = "After its search, each tuned contender's finalists met a fresh cohort."
    return Section("Settings", note if comparison.tuning else "", [_names(comparison)], columns)


def _scores(comparison: Comparison) -> Section:
    summaries = [each.summary for each in comparison.contenders]
    columns: list[Column] = [
        ("mean", [_interval(each.mean) for each in summaries]),
        ("SD", [number(each.sd, 3) for each in summaries]),
        ("median", [_interval(each.median) for each in summaries]),
        ("skewness", ["" if s.skewness is None else f"{s.skewness:.2f}" for s in summaries]),
    ]
    shares = [
        f"{100 * each.value:.1f} [{100 * each.low:.1f}, {100 * each.high:.1f}]"
        for each in (summary.failures for summary in summaries)
        if each is not None
    ]
    return Section(
        f"{comparison.measured[0].upper()}{comparison.measured[1:]} (lower is better)",
        "A run that fails is scored as it stood when time ran out." if shares else "",
        [_names(comparison)],
        [*columns, ("failures (%)", shares)] if shares else columns,
    )


def _differences(comparison: Comparison) -> Section:
    pairs = comparison.differences
    # No permutation test can give less than this, so it is only a bound.
    least = len(pairs) / (RESAMPLES + 1)
    return Section(
        "Differences",
        "p is from a paired permutation test of the means, with Holm's correction. 'wins' is how "
        "often a run of the first beats a run of the second. All this is about the settings "
        "shown: another seed's tuning may find others.",
        [("lower mean", [each.better for each in pairs]), ("than", [each.worse for each in pairs])],
        [
            ("by", [_interval(each.mean) for each in pairs]),
            ("p", [f"≤ {least:.4f}" if d.p <= least * 1.001 else f"{d.p:.4f}" for d in pairs]),
            ("wins", [f"{each.chance_of_lower:.0%}" for each in pairs]),
        ],
    )
