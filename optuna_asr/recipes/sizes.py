"""Start values and ranges that follow the amount of training speech.

Each is a power of the hours, through sizes that are usual from half an hour to a hundred. The
functions that return a pair are for :class:`optuna_asr.flow.Suited`.
"""

import math
from typing import Annotated

from optuna.distributions import IntDistribution

from optuna_asr.flow import Limits, Suited
from optuna_asr.recipes.stages.corpus import Corpus


def _two_digits(value: float) -> int:
    return int(float(f"{value:.2g}"))


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def around(start: int, factor: float, least: int = 100) -> tuple[int, IntDistribution]:
    """Return ``start`` with a range of ``factor`` either way, but not below ``least``."""
    low = max(_two_digits(start / factor), least)
    return start, IntDistribution(low, _two_digits(start * factor), log=True)


def states(corpus: Corpus) -> int:
    hours = corpus.train.hours
    return max(_two_digits(min(400 * hours**0.9, 1200 * hours**0.28)), 120)


def gaussians(corpus: Corpus) -> int:
    return max(_two_digits(3000 * corpus.train.hours**0.7), 300)


def ubm_gaussians(corpus: Corpus) -> tuple[int, IntDistribution]:
    start = _two_digits(_within(90 * corpus.train.hours**0.6, 16, 600))
    return around(start, factor=3, least=4)


def units(corpus: Corpus) -> tuple[int, IntDistribution]:
    """The range has steps, so that trials which differ only in later stages share a network."""
    ideal = _within(200 * corpus.train.hours**0.3, 96, 1536)
    step = 2 ** round(math.log2(ideal / 5))
    low, start, high = (step * round(factor * ideal / step) for factor in (0.5, 1, 1.75))
    return start, IntDistribution(low, high, step=step)


def layers(corpus: Corpus) -> tuple[int, IntDistribution]:
    start = round(_within(4.6 + 1.2 * math.log(corpus.train.hours), 4, 10))
    return start, IntDistribution(start - 1, start + 2)


def network_states(corpus: Corpus) -> tuple[int, None]:
    return _two_digits(500 * corpus.train.hours**0.4), None


def epochs(corpus: Corpus) -> tuple[int, None]:
    """Epochs of cross-entropy training."""
    return min(round(14 * corpus.train.hours**-0.2), 15), None


def passes(corpus: Corpus) -> tuple[float, None]:
    """Epochs of sequence training. More than six gained nothing on five hours of speech."""
    hours = corpus.train.hours
    return round(_within(min(6 * hours**0.5, 30 * hours**-0.4), 2, 6)), None


Positive = Annotated[float, Limits(1e-9, 1e9)]
States = Annotated[int, Limits(1, 50_000)]
TunedStates = Annotated[States, Suited(lambda corpus: around(states(corpus), factor=2.5))]
TunedGaussians = Annotated[
    int, Limits(1, 2_000_000), Suited(lambda corpus: around(gaussians(corpus), factor=4))
]
Units = Annotated[int, Limits(1, 8192), Suited(units)]
Layers = Annotated[int, Limits(1, 32), Suited(layers)]
Epochs = Annotated[int, Limits(1, 10_000), Suited(epochs)]
Augmentation = Annotated[float, Limits(0, 4)]
Dropout = Annotated[float, Limits(0, 0.9)]
Beam = Annotated[float, Limits(1, 100)]
