"""fMMI and boosted MMI on fMLLR features: the WSJ-DT task of Watanabe and Le Roux (2014)."""

from typing import Annotated

from optuna.distributions import FloatDistribution as Float

from optuna_asr.flow import Limits, Plan, Suited
from optuna_asr.recipes import sizes
from optuna_asr.recipes.sizes import Beam, TunedGaussians, TunedStates
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def wsj_dt(
    corpus: Corpus,
    seed: int,
    states: TunedStates,
    gaussians: TunedGaussians,
    ubm_gaussians: Annotated[int, Limits(1, 8192), Suited(sizes.ubm_gaussians)],
    boost: Annotated[float, Limits(0, 10), Float(0.0, 0.4)] = 0.1,
    i_smoothing: Annotated[float, Limits(0, 1e9), Float(25, 1600, log=True)] = 400.0,
    learning_rate: Annotated[float, Limits(1e-9, 1), Float(0.0005, 0.02, log=True)] = 0.0025,
    fmmi_iterations: Annotated[int, Limits(0, 100)] = 4,
    mmi_iterations: Annotated[int, Limits(0, 100)] = 4,
    beam: Beam = 15.0,
) -> Plan:
    sat = System.adapted(corpus)
    criterion = sat.mmi_criterion(boost)
    system = sat.triphones(states, gaussians, seed)
    offsets = None
    if fmmi_iterations:
        offsets = system.fmmi(criterion, ubm_gaussians, learning_rate, fmmi_iterations)
    return system.boosted_mmi(criterion, i_smoothing, mmi_iterations, offsets).plan(beam)
