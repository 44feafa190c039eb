"""Theories, parameters and measures of fit as a paper names them, and not as the tables do."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.studies.results.terms import ParameterTerms, TheoryTerms, as_phrase
from chrest_sim.views.documents.paper.citations import citation
from chrest_sim.views.documents.wording import grouped, parameter, sentences, with_and

FITNESSES = {
    "sse": "the sum of squared errors (SSE)",
    "aad": "the average absolute deviation (AAD)",
    "rmsd": "the root-mean-square deviation (RMSD)",
    "log-likelihood": "the negative log-likelihood (−ln L)",
    "ordinal": "the number of misordered pairs of values",
    "mean": "its mean over simulated participants",
}
HEADINGS = r"^(Response stage|Ratings|Rewards|Boards|Strings): "
"""These begin some parameters' documentation, to say where they apply."""


def fitness_in_full(name: str) -> str:
    return FITNESSES.get(name, f"the measure of fit “{name}”")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def quoted(names: Iterable[str]) -> str:
    return with_and(f"“{name}”" for name in names)


def bracketed(text: str, *notes: str) -> str:
    inside = "; ".join(filter(None, notes))
    return f"{text} ({inside})" if inside else text


def introduced(theory: TheoryTerms) -> str:
    """Return a theory's first mention, with what it is and its sources."""
    return introductions([theory])


def introductions(theories: Iterable[TheoryTerms]) -> str:
    """Do that for several. The variants of one theory share its name and its sources."""
    parts = []
    for title, own in grouped((each.variant_of or each.title, each) for each in theories).items():
        name = bracketed(title, own[0].remark, citation(*own[0].references))
        variants = (bracketed(each.title, _settings(each)) for each in own if each.variant_of)
        parts.append(f"{with_and(variants)} of {name}" if own[0].variant_of else name)
    return with_and(parts)


def _settings(variant: TheoryTerms) -> str:
    return ", ".join(f"{in_plain_words(name)} {how}" for name, how in variant.settings.items())


def _declared(gene: str) -> str:
    """Return the name of the parameter behind one such as ``weights@hard[d1]``."""
    return gene.partition("[")[0].partition(SEPARATOR)[0]


def terms_of_gene(theory: TheoryTerms, gene: str) -> ParameterTerms:
    name = _declared(gene)
    return theory.parameters.get(name, ParameterTerms(unit="ms" if name.endswith("_ms") else ""))


def in_plain_words(gene: str) -> str:
    """``sorting_ms`` becomes "sorting time"."""
    return re.sub(r"_ms$", "_time", _declared(gene)).replace("_", " ")


def explained(theory: TheoryTerms, gene: str) -> str:
    """Name a gene's parameter, and say what it does."""
    doc = re.sub(HEADINGS, "", terms_of_gene(theory, gene).doc)
    return bracketed(in_plain_words(gene), as_phrase(doc))


def attribute_name(name: str) -> str:
    """Attributes that the data do not name are d1, d2 and so on, in their order."""
    return name[1:] if re.fullmatch(r"d\d+", name) else f"“{name}”"


def which(theory: TheoryTerms, gene: str) -> str:
    """Say which of its parameter's values a gene is, such as "for attribute 1"."""
    name, _, labels = gene.removesuffix("]").partition("[")
    where, per = name.partition(SEPARATOR)[2], terms_of_gene(theory, gene).per
    shown = (attribute_name(e) if per == "attribute" else f"“{e}”" for e in labels.split("="))
    return sentences(
        f"for {with_and(sentences(per, each) for each in shown)}" if labels else "",
        f"in {place(theory, where)}" if where else "",
    )


def place(theory: TheoryTerms, name: str) -> str:
    """An archive without terms does not say which of the two it is."""
    kind = "experiment" if name in theory.experiments else "condition"
    return sentences(kind if theory.experiments else "", f"“{name}”")


def fixed_value(theory: TheoryTerms, key: str, value: Any) -> str:
    own = terms_of_gene(theory, key)
    text = "its default" if value is None and own.doc and not own.per else parameter(value)
    return sentences(f"“{text}”" if isinstance(value, str) else text, own.unit, which(theory, key))


def equations(theory: TheoryTerms, values: Mapping[str, str]) -> str:
    """List some genes' values, with each parameter explained once."""
    by_parameter = grouped((_declared(gene), value) for gene, value in values.items())
    return "; ".join(f"{explained(theory, k)} = {with_and(v)}" for k, v in by_parameter.items())
