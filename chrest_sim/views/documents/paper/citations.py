"""Citations in a paper's text, and the list of the works that a text cites."""

import re
from collections.abc import Iterable

from chrest_sim.core.references import (
    HANSEN_2016,
    JANSEN_1999,
    LANE_GOBET_2005,
    LIU_OWEN_2006,
    MARQUARDT_1963,
    RITTER_1991,
)

OF_METHODS = (
    *(HANSEN_2016, JANSEN_1999, LANE_GOBET_2005, LIU_OWEN_2006, MARQUARDT_1963, RITTER_1991),
    "Schwarz, G. (1978). Estimating the dimension of a model. The Annals of Statistics, 6, "
    "461-464.",
    "Efron, B. (1983). Estimating the error rate of a prediction rule: Improvement on "
    "cross-validation. Journal of the American Statistical Association, 78, 316-331.",
    "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J. & Friston, K. J. (2009). Bayesian "
    "model selection for group studies. NeuroImage, 46, 1004-1017.",
    "Rigoux, L., Stephan, K. E., Friston, K. J. & Daunizeau, J. (2014). Bayesian model selection "
    "for group studies: revisited. NeuroImage, 84, 971-985.",
    "Cornuet, J.-M., Marin, J.-M., Mira, A. & Robert, C. P. (2012). Adaptive multiple importance "
    "sampling. Scandinavian Journal of Statistics, 39, 798-812.",
    "Tran, M.-N., Scharth, M., Pitt, M. K. & Kohn, R. (2013). Importance sampling squared for "
    "Bayesian inference in latent variable models. arXiv:1309.3339.",
)
GROUP_SELECTION = "random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014)"


def _parts(reference: str) -> tuple[list[str], str]:
    """Return the surnames and the year of a reference in the usual style."""
    found = re.match(r"(.*?)\s*\((\d{4})[a-z]?\)", reference)
    if found is None:
        return [reference.rstrip(".")], ""
    names = (each.strip() for each in re.split(r"[,&]", found[1]))
    return [name for name in names if name and not name.endswith(".")] or [found[1]], found[2]


def citation(*references: str) -> str:
    """Return what stands in brackets, such as "Medin & Schaffer, 1978; Nosofsky, 1986"."""
    short = []
    for names, year in map(_parts, dict.fromkeys(references)):
        authors = " & ".join(names) if len(names) < 3 else f"{names[0]} et al."
        short.append(f"{authors}, {year}" if year else authors)
    return "; ".join(short)


def is_cited(reference: str, text: str) -> bool:
    names, year = _parts(reference)
    return bool(re.search(rf"(?<!& ){re.escape(names[0])}[^;()\d]{{0,60}}\(?{year}", text))


def not_of_methods(references: Iterable[str]) -> list[str]:
    """An archive may name one of those works in other words, as without its venue."""
    ours = set(map(citation, OF_METHODS))
    return [each for each in references if citation(each) not in ours]


def cited_in(text: str, references: Iterable[str]) -> list[str]:
    """Return those that it cites, of a study's references and those of the methods."""
    return sorted(e for e in {*not_of_methods(references), *OF_METHODS} if is_cited(e, text))
