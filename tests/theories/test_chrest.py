import json

import attrs
import networkx as nx
import numpy as np
import pytest
from helpers import binary_design, experiment_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chrest_sim import (
    Attribute,
    Chrest,
    Design,
    Draws,
    Item,
    Moment,
    Phase,
    Run,
    Stimulus,
    evaluate,
    five_four,
)
from chrest_sim.core.engine.programs import run_loop, setups
from chrest_sim.core.engine.trial_loop import run_people
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.testing.contract import seeded
from chrest_sim.testing.strategies import experiments, models, seeds
from chrest_sim.theories.chrest.compiled import branching
from chrest_sim.theories.chrest.compiled import trials as kernel
from chrest_sim.theories.chrest.graph.memory import Memory
from chrest_sim.theories.chrest.graph.network import END, as_text

TIMES = ("discrimination_ms", "familiarisation_ms", "link_ms")


def pattern(text):
    return tuple(END if item == "$" else item for item in text.split())


def number(node):
    return 0 if isinstance(node, str) else node


def nodes_in(graph):
    """Read the networkx graph alone, in the layout of the Java traces."""
    nodes = []
    for node, data in graph.nodes(data=True):
        if number(node):
            ((parent, test),) = [
                (parent, link["test"])
                for parent, _, kind, link in graph.in_edges(node, keys=True, data=True)
                if kind == "test"
            ]
            names = [end for _, end, kind in graph.out_edges(node, keys=True) if kind == "name"]
            assert len(names) <= 1
            nodes.append(
                {
                    "id": node,
                    "modality": data["modality"],
                    "parent": number(parent),
                    "test": as_text(test),
                    "contents": as_text(data["contents"]),
                    "image": as_text(data["image"]),
                    "named_by": number(names[0]) if names else None,
                }
            )
    return nodes


@pytest.mark.shared
def test_every_step_and_final_network_of_the_java_chrest(reference):
    files = sorted((reference / "chrest").glob("*.json"))
    cases = [case for file in files for case in json.loads(file.read_text())]
    assert cases
    for case in cases:
        memory = Memory(Chrest(**{name: case[name] for name in TIMES}))
        for step in case["steps"]:
            if "label" in step:
                now = Moment(step["at"], 0, Draws())
                memory.learn_name(pattern(step["pattern"]), pattern(step["label"]), now)
            else:
                memory.learn(pattern(step["pattern"]), "visual", step["at"])
            found = memory.busy_until, len(memory.network)
            assert found == (step["busy_until"], step["nodes"]), (case["title"], step)
        assert nodes_in(memory.network.graph) == case["network"], case["title"]


def assert_same_network(model, experiment, seed):
    run = Run(model, experiment, seed=seed)
    list(run)
    network, categories = run.participant.memory.network, run.condition.design.categories
    plan = Plan(experiment, [])
    trials, one = Schedule(plan, seed=seed, cohort=0, participants=range(1)), ModelSet.of([model])
    ((_, setup),) = setups(one, plan)
    last = run_loop(run_people, one, setup, plan, 1, trials.trials, trials.blank(1))
    words = setup.state.starts
    nodes = last[words["nodes"] :].view(np.uint32)[: 9 * last[words["count"]]].reshape(-1, 9)
    labels = last[words["labels"] :].view(np.uint32)[: len(categories)]
    patterns = [run.participant.perceive(stimulus) for stimulus in run.condition.design.stimuli]
    items = list(dict.fromkeys([END, *(i for s in patterns for i in sorted(s, key=_listed))]))

    parents = {node: network.parent(node) for node in range(1, len(network) + 1)}
    modality = dict(network.graph.nodes(data="modality"))
    visual = [node for node in network.graph if modality[node] == "visual"]
    assert len(nodes) == len(visual)
    for node, row in zip(visual, nodes, strict=True):
        name = network.linked(node)
        if name is None or name == "verbal":
            assert row[kernel.LINK] == kernel.NO_LINK
        else:
            assert (categories[row[kernel.LINK] - 1],) == network.contents(name)
        if node == "visual":
            continue
        assert visual[row[kernel.PARENT]] == parents[node]
        if row[kernel.SIZE] > 1:
            assert patterns[row[kernel.SOURCE]][: row[kernel.SIZE]] == network.contents(node)
        assert row[kernel.SIZE] == len(network.contents(node))
        assert row[kernel.IMAGE_SIZE] == len(network.image(node))
        if row[kernel.IMAGE_SIZE] > 1:
            assert patterns[row[kernel.IMAGE]][: row[kernel.IMAGE_SIZE]] == network.image(node)
        elif row[kernel.IMAGE_SIZE] == 1:
            assert (items[row[kernel.IMAGE]],) == network.image(node)
    verbal = {network.contents(n): len(network.image(n)) for n in parents if n not in visual}
    assert verbal == {(k,): n - 1 for k, n in zip(categories, labels, strict=True) if n}


def _listed(item):
    """Sorts attribute=value items as the design lists them, and leaves other items in place."""
    return item.partition("=")[0] if "=" in item else ""


@settings(seeded, max_examples=200)
@given(st.data(), experiments(Chrest, criteria=False), seeds)
@pytest.mark.slow
def test_the_steps_grow_the_same_network(data, experiment, seed):
    design = experiment.conditions[0].design
    assume(design.categories and design.shows_answers)
    assert_same_network(data.draw(models(Chrest, design)), experiment, seed)


@pytest.mark.parametrize("seed", range(40))
def test_the_steps_grow_the_same_deep_network_from_sequences(seed):
    draws = Draws(seed)
    words = [
        ["ab"[draws.at(n).uniform(i) < 0.5] for i in range(1 + int(7 * draws.uniform(n)))]
        for n in range(14)
    ]
    design = Design(stimuli=[Stimulus(str(n), w) for n, w in enumerate(words)], categories="XYZ")
    items = [Item(str(n), "XYZ"[n % 3]) for n in range(14)]
    experiment = experiment_of(design, Phase("p", items, blocks=20))
    assert_same_network(Chrest(learning_probability=0.8), experiment, seed)


def test_long_term_memory_is_two_trees_joined_by_names():
    run = Run(Chrest(), five_four())
    list(run)
    graph = run.participant.memory.network.graph
    tests = graph.edge_subgraph(edge for edge in graph.edges(keys=True) if edge[2] == "test")
    assert nx.is_branching(tests)
    assert nx.number_weakly_connected_components(tests) == 2
    modality = dict(graph.nodes(data="modality"))
    names = {(modality[a], modality[b]) for a, b, kind in graph.edges(keys=True) if kind == "name"}
    assert names == {("visual", "verbal")}


def test_short_term_memories_hold_the_latest_nodes_once_each():
    memory = Memory(Chrest(**dict.fromkeys(TIMES, 0)))
    for modality in ("visual", "verbal"):
        nodes = {item: memory.learn((item, END), modality, 0).node for item in "abcde"}
        for item in "abcdec":
            memory.sort((item, END), modality)
        expected = [nodes[item] for item in "cedb"]
        assert memory.short_term[modality] == expected[: 4 if modality == "visual" else 2]


def test_a_verbal_end_marker_goes_under_the_verbal_root():
    memory = Memory(Chrest(**dict.fromkeys(TIMES, 0)))
    for text in ["a b $"] * 4 + ["a $"]:
        memory.learn(pattern(text), "verbal", 0)
    last = nodes_in(memory.network.graph)[-1]
    assert (last["modality"], last["parent"], last["test"]) == ("verbal", 0, "$")


def test_the_nearest_named_ancestor_answers_after_one_sorting_time_per_link():
    design = binary_design("10")
    person = Chrest(reaction_ms=100, sorting_ms=30).participant(design, Draws())
    network = person.memory.network

    def answer():
        response = person.respond(design.stimuli[0], Moment(0, 1, Draws()))
        return response.probabilities, response.time_ms

    assert answer() == ((0.5, 0.5), 100)
    upper = network.grow("visual", ("d1=1",), ())
    lower = network.grow(upper, ("d2=0",), ())
    network.link("visual", network.grow("verbal", ("A",), ()))
    assert answer() == ((1, 0), 160)
    network.link(upper, network.grow("verbal", ("B",), ()))
    network.link(lower, "verbal")
    assert answer() == ((0, 1), 160)


def test_it_says_why_it_learnt_nothing():
    first, second, *_ = Run(Chrest(), five_four(interval_ms=4_000))
    assert first.learnt == f"learnt d1={first.stimulus.features[0]} as a visual primitive, node 1"
    assert second.learnt == "nothing: busy until 10 s"


def test_continuous_attributes_are_read_in_bins():
    stimuli = [Stimulus(str(size), [size]) for size in (0.2, 1, 1.5, 7)]
    design = Design(attributes=[Attribute("size", bins=(1, 2))], stimuli=stimuli, categories="AB")
    person = Chrest().participant(design, Draws())
    assert [person.perceive(each)[0] for each in stimuli] == [f"size=bin{n}" for n in (1, 2, 2, 3)]


@pytest.mark.parametrize(
    ("variability", "probability", "sse", "aad"),
    [(0, 0.25, 1.246, 0.230), (0, 1, 0.547, 0.167), (1, 0.2, 0.073, 0.056)],
)
def test_choices_match_an_independent_program(variability, probability, sse, aad):
    fits = evaluate(Chrest(order_variability=variability, learning_probability=probability))
    for fit, expected in ((fits["sse-avg"], sse), (fits["aad-avg"], aad)):
        assert fit.fitness == pytest.approx(expected, abs=4 * fit.se + 0.0005)


def test_times_match_an_independent_program():
    fit = evaluate(Chrest(learning_probability=0.25, reaction_ms=215, sorting_ms=358))["aad-time"]
    assert fit.fitness == pytest.approx(51, abs=4 * fit.se + 0.5)


@settings(seeded, max_examples=100)
@given(st.data(), experiments(Chrest, criteria=False), seeds)
@pytest.mark.slow
def test_models_that_branch_from_each_other_respond_as_each_does_alone(data, experiment, seed):
    (condition,) = experiment.conditions
    assume(condition.design.categories and condition.design.shows_answers)
    deadline = None if condition.design.offers else 900
    phases = [attrs.evolve(p, interval_ms=10_000, deadline_ms=deadline) for p in condition.phases]
    experiment = experiment_of(condition.design, *phases)
    times = {name: data.draw(st.sampled_from([10_000, 2_000, 0])) for name in TIMES}
    names = "learning_probability", "order_variability", "lapse", "sorting_ms"
    values = np.random.default_rng(seed).random((33, 4)).round(2) * (1, 1, 1, 500)
    many = ModelSet.of([Chrest(**dict(zip(names, row, strict=True)), **times) for row in values])
    plan = Plan(experiment, [phase.name for phase in phases])
    schedule = Schedule(plan, seed=seed, cohort=0, participants=range(5))
    together, alone = schedule.blank(len(many)), schedule.blank(len(many))
    ((_, setup),) = setups(many, plan)
    run_loop(branching.run_branches, many, setup, plan, 7, schedule.trials, together)
    run_loop(run_people, many, setup, plan, 1, schedule.trials, alone)
    np.testing.assert_array_equal(together.probabilities, alone.probabilities)
    np.testing.assert_array_equal(together.response_ms, alone.response_ms)
