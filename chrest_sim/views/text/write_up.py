"""Results in prose that is fit to paste into a paper."""

from pathlib import Path

from chrest_sim.studies.results.individual_fits import IndividualFits, read_individuals
from chrest_sim.studies.results.read_archive import read_results
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.views.tables.estimates import with_interval
from chrest_sim.views.text import verdict_words
from chrest_sim.views.text.formatting import estimate
from chrest_sim.views.text.study_words import with_and

MOST_GENES = 12


def write_up(source: Results | IndividualFits | str | Path) -> str:
    """Return a paragraph for each task of some results, of an archive, or of a folder of them."""
    if isinstance(source, str | Path):
        is_folder = Path(source).expanduser().is_dir()
        source = read_individuals(source) if is_folder else read_results(source)
    if isinstance(source, IndividualFits):
        return "\n\n".join(of_group(source, task.name) for task in source.first.tasks)
    return "\n\n".join(
        f"{of_verdict(source, t)} {_of_estimates(source, t)}".strip() for t in source.tasks
    )


def of_verdict(results: Results, task: TaskResult) -> str:
    (entry,) = (each for each in results.entries(task.name) if each.theory == task.winner)
    fit = f"{'−ln L' if task.responses else 'misfit'} = {estimate(entry.fitness, entry.se)}"
    fit += f", BIC = {entry.bic:,.1f}" if entry.bic else f" {task.unit}".rstrip()
    free = f"{entry.free_parameters} free parameter{'s' * (entry.free_parameters != 1)}"
    lead = results.lead(task.name)
    if lead is None:
        return f"On {task.name}, the best {task.winner} model had {fit}, with {free}."
    scale, weighing = 2 if task.judged_by == "BIC" else 1, task.weighing
    judge = {"BIC": "BIC", "fit": "misfit"}.get(task.judged_by, "expected misfit to new data")
    how = "fitted best" if task.judged_by == "fit" else "did best, allowing for free parameters"
    error = scale * lead.error
    text = (
        f"On {task.name}, {task.winner} {how} ({fit}; {free}). Its {judge} was "
        f"{estimate(scale * lead.margin, error)} below that of {with_and(lead.runners_up)}"
    )
    text += f" (standard error over {verdict_words.sample(weighing)})." if weighing else "."
    rivals = with_and(task.level_with)
    return (
        f"{text} "
        + {
            "clear": "New participants are unlikely to reverse this lead.",
            "fit only": "The data give no sample size, so other people may differ.",
            "undecided": f"That does not rule out {rivals}.",
            "unfinished": f"The search had not converged, so {rivals} cannot be ruled out.",
        }[verdict_words.sureness(results, task)]
    )


def _of_estimates(results: Results, task: TaskResult) -> str:
    model = results.winner(task.name)
    items = [
        f"{gene} = {with_interval(value, model.intervals.get(gene))}".replace(
            "*", ", a bound,"
        ).replace(",)", ")")
        for gene, value in list(model.estimates.items())[:MOST_GENES]
    ]
    how = "profile likelihood" if task.responses else "resampling"
    if task.weighing and task.weighing.assumed:
        how += f" {verdict_words.sample(task.weighing)}"
    start = f"Its estimates, with 95% intervals by {how}," if model.intervals else "Its estimates"
    text = (
        f"{start} {'included' if len(model.estimates) > MOST_GENES else 'were'} {with_and(items)}."
    )
    shuffles = (
        each for each in results.shuffles if (each.task, each.theory) == (task.name, task.winner)
    )
    return text * bool(items) + "".join(
        f" It fitted {each.as_good} of {len(each.shuffled)} shuffles of the data as well"
        + ", by refits that fell short of the search" * each.fall_short
        + "."
        for each in shuffles
    )


def of_group(found: IndividualFits, task: str) -> str:
    count, selection = len(found.results), found.selections.get(task)
    heads = found.head_count(task, by_bic=selection is not None)
    won = with_and(f"{theory} for {n}" for theory, n in heads.led.items())
    text = (
        f"Each of {count} participants was fitted separately on {task}. The "
        f"{'lowest BIC' if selection else 'best fit'} was that of {won}"
    )
    if heads.tied:
        text += f", with {heads.tied} all but tied"
    if heads.unfinished:
        text += (
            f". In {len(heads.unfinished)} of the leads, a rival's search had not converged, and "
            "may have missed a better fit"
        )
    if found.first.task(task).weighing and len(heads.won) > 1:
        clear = sum(found.clear_wins(task).values())
        text += f". For {clear} people, the lead was beyond the sampling error of their responses"
    if selection is None:
        return f"{text}."
    best = max((each for each in found.group if each.task == task), key=lambda e: e.frequency)
    return (
        f"{text}. By random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014), "
        f"{best.theory} had the highest expected frequency, {best.frequency:.2f}, with a protected "
        f"exceedance probability of {verdict_words.chance(best.protected_exceedance)}. The "
        "probability that all theories were equally common was "
        f"{verdict_words.chance(selection.risk)}."
    )
