"""Multi-condition LDA, MLLT and fMLLR: the Reverb task of Watanabe and Le Roux (2014)."""

from typing import Annotated

from optuna.distributions import IntDistribution as Int

from optuna_asr.flow import Limits, Plan
from optuna_asr.recipes import sizes
from optuna_asr.recipes.sizes import Beam, TunedGaussians, TunedStates
from optuna_asr.recipes.stages.rooms import ReverberantCorpus
from optuna_asr.recipes.systems import System

Context = Annotated[int, Limits(0, 30), Int(1, 9)]


def reverb(
    corpus: ReverberantCorpus,
    seed: int,
    states: TunedStates,
    gaussians: TunedGaussians,
    left_context: Context = 4,
    right_context: Context = 4,
    beam: Beam = 15.0,
) -> Plan:
    lda = System.first_triphones(corpus).lda_mllt(
        sizes.states(corpus), sizes.gaussians(corpus), left=left_context, right=right_context
    )
    return lda.speaker_adapted(states, gaussians, seed).plan(beam)
