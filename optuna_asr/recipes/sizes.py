"""Start values and ranges that follow the amount of training speech.

Each is a power of the hours, through sizes that are usual from half an hour to a hundred.
"""

import math
from typing import Annotated

from optuna.distributions import IntDistribution

from optuna_asr.flow import Limits, Suited
from optuna_asr.recipes.stages.corpus import Corpus


def _rounded(value: float) -> int:
    return int(float(f"{value:.2g}"))


def states(corpus: Corpus) -> int:
    hours = corpus.train.hours
    return max(_rounded(min(400 * hours**0.9, 1200 * hours**0.28)), 120)


def gaussians(corpus: Corpus) -> int:
    return max(_rounded(3000 * corpus.train.hours**0.7), 300)


def gmm(corpus: Corpus) -> tuple[int, int]:
    return states(corpus), gaussians(corpus)


def ubm_gaussians(corpus: Corpus) -> tuple[int, IntDistribution]:
    return around(min(max(_rounded(90 * corpus.train.hours**0.6), 16), 600), 3, 4)


def around(start: int, factor: float, least: int = 100) -> tuple[int, IntDistribution]:
    """Return ``start`` with a range of ``factor`` either way, but not below ``least``."""
    return start, IntDistribution(
        max(_rounded(start / factor), least), _rounded(start * factor), log=True
    )


def units(corpus: Corpus) -> tuple[int, IntDistribution]:
    ideal = min(max(200 * corpus.train.hours**0.3, 96), 1536)
    step = 2 ** round(math.log2(ideal / 5))
    low, start, high = (step * round(factor * ideal / step) for factor in (0.5, 1, 1.75))
    return start, IntDistribution(low, high, step=step)


def layers(corpus: Corpus) -> tuple[int, IntDistribution]:
    start = min(max(round(4.6 + 1.2 * math.log(corpus.train.hours)), 4), 10)
    return start, IntDistribution(start - 1, start + 2)


def network_states(corpus: Corpus) -> tuple[int, None]:
    return _rounded(500 * corpus.train.hours**0.4), None


def epochs(corpus: Corpus) -> tuple[int, None]:
    return min(round(14 * corpus.train.hours**-0.2), 15), None


def passes(corpus: Corpus) -> tuple[float, None]:
    """Of sequence training. More than six gained nothing on five hours of speech."""
    hours = corpus.train.hours
    return max(round(min(6 * hours**0.5, 6, 30 * hours**-0.4)), 2), None


States = Annotated[int, Limits(1, 50_000)]
TunedStates = Annotated[States, Suited(lambda corpus: around(states(corpus), 2.5))]
TunedGaussians = Annotated[
    int, Limits(1, 2_000_000), Suited(lambda corpus: around(gaussians(corpus), 4))
]
# Stepped ranges, so that trials which differ only in later stages share a network.
Units = Annotated[int, Limits(1, 8192), Suited(units)]
Layers = Annotated[int, Limits(1, 32), Suited(layers)]
Epochs = Annotated[int, Limits(1, 10_000), Suited(epochs)]
Beam = Annotated[float, Limits(1, 100)]
