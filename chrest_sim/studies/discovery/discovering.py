"""Starts a discovery, resumes it, or returns what it found."""

from pathlib import Path

import attrs

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.digest import digest_of
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.errors import InputError
from chrest_sim.core.output import Output, Sealed
from chrest_sim.data.study_file.load import find_study, with_theories
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study, Theories
from chrest_sim.optimiser.archive.archive import Archive, Header, sole_writer
from chrest_sim.studies.discovery.mechanisms import CLASSICS
from chrest_sim.studies.discovery.search import SIZE
from chrest_sim.studies.discovery.stages import Discovering
from chrest_sim.studies.discovery.theory_space import TheorySpace
from chrest_sim.studies.fitting.preflight import require_able
from chrest_sim.studies.fitting.reporting import Tell
from chrest_sim.studies.inference.ceiling import require_enough_people
from chrest_sim.studies.inference.people_apart import is_likelihood_of_choices
from chrest_sim.studies.results.data_files import record_sources
from chrest_sim.studies.results.discoveries import DISCOVERY, FOUND, Discovery, read_discovery
from chrest_sim.studies.results.snapshot import header_of, require_same_run
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.workers import Scheduler
from chrest_sim.theories import find_theory

THEORY_FILE = Sealed("discovered theory", (".py",))


def discover(
    study: str | Path | Study,
    output: str | Path | None = None,
    *,
    archive: str | Path | None = None,
    task: str | None = None,
    theories: Theories | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    force: bool = False,
    tell: Tell = lambda news: None,
) -> Discovery:
    """Evolve a theory on half a replay's people, and test it against rivals on the other half.

    The rivals are the study's theories, or else these ``theories``, and the classic ones that the
    search could itself have built. The theory is written to ``output``, a Python file, even if it
    is no discovery; an edited file is replaced only with ``force``. The same call again carries on
    from its ``archive``, by default ``STUDY-discovery.sqlite``.
    """
    target = None if output is None else Output(output, THEORY_FILE, force)
    given = with_theories(find_study(study), theories)
    asked = _with_classics(given, task)
    path = Path(f"{asked.name}-discovery.sqlite" if archive is None else archive).expanduser()
    header = _header(asked, seed)
    with sole_writer(path), Executor(seed, workers, scheduler) as executor:
        for rival in () if path.exists() else asked.theories:
            if not is_built_in(rival.theory):
                require_able(Scorer(asked, executor), rival)
        with Archive(path, create=header) as store:
            if DISCOVERY not in store.header.description:
                raise InputError(f"{path} holds another kind of search. Name another archive.")
            require_same_run(store, header)
            record_sources(store, asked.tasks[0].sources)
            tell(f"Study {asked.name}, seed {seed}, archive {path}")
            if not store.analysis(DISCOVERY):
                named = {each.name for each in given.theories}
                Discovering(asked, named, store, executor, tell).carry_out()
    found = read_discovery(path)
    if target:
        target.write(found.source.encode())
    return found


def _header(study: Study, seed: int) -> Header:
    own, (task,) = header_of(study, seed), study.tasks
    rivals = {name: attrs.asdict(space) for name, space in own.spaces.items()}
    responses = digest_of([each.responses for each in task.experiment.conditions])
    description = own.description | {DISCOVERY: {"rivals": rivals, "responses": responses}}
    spaces = {FOUND: TheorySpace.of(task).space}
    return Header(seed, spaces, (task.name, SIZE), description, own.wording)


def _with_classics(study: Study, name: str | None) -> Study:
    """Return the study of one task, with all its rivals as populations with a response stage."""
    tasks = list(filter(is_likelihood_of_choices, study.with_tasks(name).tasks))
    if not tasks:
        raise InputError(
            "discover needs a replay of people's own trials, with a task that scores their choices "
            "by log-likelihood. 'chrest-sim init' drafts one from a table of trials."
        )
    task = attrs.evolve(tasks[0], target=None)
    require_enough_people(task, "to discover a theory")
    designs = (each.design for each in task.experiment.conditions)
    if not all(design.attributes and design.is_plain_choice for design in designs):
        raise InputError("discover needs stimuli with attributes. Name their features.")
    own = [attrs.evolve(each, by={}, optional=False) for each in study.rivals_on(tasks[0])]
    taken = {FOUND, *CLASSICS}
    plain = {each: Rival(find_theory(each)) for each in CLASSICS}
    rivals = {name: each for name, each in plain.items() if not each.obstacle(task)}
    for each in own:
        # A variant that is restricted must not hide the whole theory.
        is_apart = each.name in taken and each != plain.get(each.name)
        own_name = f"{each.name} of the study" if is_apart else each.name
        rivals[own_name] = attrs.evolve(each, name=own_name)
    return Study(study.name, rivals.values(), [task], person_draws=study.person_draws)
