"""The optimisers of sequence training, each as the settings that it reads.

Two trials that differ only in what their optimiser does not read thus share one result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

from optuna_asr.asr import sequence
from optuna_asr.asr.sequence import Batch, Objective
from optuna_asr.asr.sequence.criteria import Hessian

Samples = Iterator[list[Batch]]

_SGD_RATE = 1.0
_NG_RATE = 0.004
_RISK_RATE_FACTOR = 0.25  # for MPE and sMBR, which drift from the alignment that they trust
# The most that weights decay at the peak of the usual rate: in one update, and in all.
_DECAY_AN_UPDATE = 0.004
_DECAY_IN_ALL = 5.0


def _rate_factor(objective: Objective) -> float:
    return 1.0 if objective.criterion.name == "mmi" else _RISK_RATE_FACTOR


@dataclass(frozen=True)
class KroneckerNg:
    """Natural gradient by Kronecker factors. ``step_scale`` multiplies the usual rate."""

    damping: float = 0.3
    step_scale: float = 1.0
    large_batches: ClassVar[bool] = False

    def build(self, objective: Objective, updates: int, samples: Samples) -> sequence.Sgd:
        return sequence.KroneckerNaturalGradient(
            objective,
            damping=self.damping,
            learning_rate=_NG_RATE * self.step_scale * _rate_factor(objective),
            updates=updates,
            weight_decay=min(_DECAY_AN_UPDATE, _DECAY_IN_ALL / updates) / _NG_RATE,
        )


@dataclass(frozen=True)
class Sgd:
    """Gradient descent with momentum. ``step_scale`` multiplies the usual rate."""

    step_scale: float = 1.0
    large_batches: ClassVar[bool] = False

    def build(self, objective: Objective, updates: int, samples: Samples) -> sequence.Sgd:
        # No weight decay: these steps are too short to make up for the decay that suits NG.
        rate = _SGD_RATE * self.step_scale * _rate_factor(objective)
        return sequence.Sgd(objective, learning_rate=rate, updates=updates)


@dataclass(frozen=True)
class SampledNg:
    """The poster's natural gradient, with the Fisher matrix of a small sample."""

    damping: float
    fisher: Literal["frame", "utterance"]
    large_batches: ClassVar[bool] = True

    def build(
        self, objective: Objective, updates: int, samples: Samples
    ) -> sequence.NaturalGradient:
        return sequence.NaturalGradient(objective, damping=self.damping, fisher=self.fisher)


@dataclass(frozen=True)
class HessianFree:
    """Hessian-free training, or DSAG-HF if ``average_gradients``."""

    damping: float
    hessian: Hessian = "covariance-blocks"
    average_gradients: bool = False
    large_batches: ClassVar[bool] = True

    def build(self, objective: Objective, updates: int, samples: Samples) -> sequence.HessianFree:
        if self.average_gradients:
            return sequence.DsagHessianFree(
                objective, held_out=next(samples), damping=self.damping, hessian=self.hessian
            )
        return sequence.HessianFree(objective, damping=self.damping, hessian=self.hessian)


Optimizer = KroneckerNg | Sgd | SampledNg | HessianFree
