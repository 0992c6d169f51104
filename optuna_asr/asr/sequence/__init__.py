"""Sequence training of any ``torch.nn.Module`` that gives frame scores.

1. :func:`phone_ngram` makes the denominator graph from the training set's phone sequences.
2. A :class:`Criterion` (MMI, MPE or sMBR) turns scores and :class:`Reference` objects into losses.
3. An :class:`Objective` joins the criterion to a model.
4. An optimiser, such as :class:`Sgd`, takes one step for each list of :class:`Batch` objects.

``docs/sequence-training.md`` has a runnable example.
"""

from optuna_asr.asr.sequence.criteria import Criterion, Reference
from optuna_asr.asr.sequence.first_order import KroneckerNaturalGradient, Sgd
from optuna_asr.asr.sequence.graph import FrameGraph, phone_ngram
from optuna_asr.asr.sequence.k2_backend import k2_forward_backward, to_fsa
from optuna_asr.asr.sequence.objective import Batch, Objective
from optuna_asr.asr.sequence.second_order import DsagHessianFree, HessianFree, NaturalGradient

__all__ = [
    "Batch",
    "Criterion",
    "DsagHessianFree",
    "FrameGraph",
    "HessianFree",
    "KroneckerNaturalGradient",
    "NaturalGradient",
    "Objective",
    "Reference",
    "Sgd",
    "k2_forward_backward",
    "phone_ngram",
    "to_fsa",
]
