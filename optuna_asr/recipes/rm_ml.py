"""Maximum-likelihood triphones: the RM-ML task of Watanabe and Le Roux (2014)."""

from optuna_asr.flow import Plan
from optuna_asr.recipes.sizes import Beam, TunedGaussians, TunedStates
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def rm_ml(
    corpus: Corpus,
    seed: int,
    states: TunedStates,
    gaussians: TunedGaussians,
    beam: Beam = 15.0,
) -> Plan:
    return System.first_triphones(corpus).triphones(states, gaussians, seed).plan(beam)
