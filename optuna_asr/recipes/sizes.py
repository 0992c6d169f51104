"""Start values and ranges that follow the amount of training speech.

The powers of hours run through the sizes that Kaldi's recipes use from half an hour to a hundred.
"""

from typing import Annotated

from optuna.distributions import IntDistribution

from optuna_asr.flow import Limits
from optuna_asr.recipes.stages.corpus import Corpus


def _rounded(value: float) -> int:
    return int(float(f"{value:.2g}"))


def states(corpus: Corpus) -> int:
    hours = corpus.train.hours
    return max(_rounded(min(400 * hours**0.9, 1200 * hours**0.28)), 120)


def gaussians(corpus: Corpus) -> int:
    return max(_rounded(3000 * corpus.train.hours**0.7), 300)


def around(start: int, factor: float) -> tuple[int, IntDistribution]:
    """Return ``start`` with a range of ``factor`` either way."""
    return start, IntDistribution(_rounded(start / factor), _rounded(start * factor), log=True)


States = Annotated[int, Limits(1, 50_000)]
Gaussians = Annotated[int, Limits(1, 2_000_000)]
Beam = Annotated[float, Limits(1, 100)]
