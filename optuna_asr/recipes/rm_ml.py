"""Maximum-likelihood triphones: the RM-ML task of Watanabe and Le Roux (2014)."""

from typing import Annotated

from optuna_asr.flow import Plan, Suited
from optuna_asr.recipes import sizes
from optuna_asr.recipes.sizes import Beam, Gaussians, States, around
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def rm_ml(
    corpus: Corpus,
    seed: int,
    states: Annotated[States, Suited(lambda corpus: around(sizes.states(corpus), 2.5))],
    gaussians: Annotated[Gaussians, Suited(lambda corpus: around(sizes.gaussians(corpus), 4))],
    beam: Beam = 13.0,
) -> Plan:
    return System.monophones(corpus).triphones(states, gaussians, seed).plan(beam)
