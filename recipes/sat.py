"""An example of your own recipe: a speaker-adapted GMM, with its context window tuned too.

optuna-asr tune recipes/sat.py:sat --corpus an4
"""

from typing import Annotated

from optuna.distributions import IntDistribution as Int

from optuna_asr.flow import Limits, Plan
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def sat(
    corpus: Corpus,
    context: Annotated[int, Int(2, 6), Limits(0, 20)] = 3,
    states: Annotated[int, Int(120, 520, step=100), Limits(1, 50_000)] = 220,
    gaussians: Annotated[int, Int(500, 6000, log=True), Limits(1, 2_000_000)] = 2000,
) -> Plan:
    triphones = System.first_triphones(corpus)  # shared by all trials
    lda = triphones.lda_mllt(states, 2000, left=context, right=context)
    return lda.speaker_adapted(states, gaussians).plan()
