"""The sampler and the pruner that a study's options name."""

from collections.abc import Callable, Sequence

from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial

from optuna_asr.search import AnyPruner, CMAESSampler, CostPruner, GPEISampler, default_pruner
from optuna_asr.tuner.spec.options import StudySpec


def sampler_for(
    spec: StudySpec, trials: Sequence[FrozenTrial], budget_left: Callable[[], float]
) -> BaseSampler:
    """Return the sampler for the trial that follows ``trials``."""
    if isinstance(spec.sampler, BaseSampler):
        return spec.sampler
    if spec.sampler == "gp-ei":
        return GPEISampler(
            seed=spec.seed,
            max_cost=spec.trial_limit,
            remaining=budget_left if spec.budget else None,
            n_trials=spec.max_trials,
        )
    if spec.sampler in ("cma-es", "plain-cma-es"):
        plain = spec.sampler == "plain-cma-es"
        return CMAESSampler(seed=spec.seed, max_cost=spec.trial_limit, plain=plain)
    # With one seed, Optuna's own would repeat their draws on resuming, and in every other tuner.
    # Queued points use no draw, so a retry changes none of the points after it.
    draw = 1 + sum("fixed_params" not in trial.system_attrs for trial in trials)
    seed = (spec.seed + 1_000_003 * draw) % 2**32
    return TPESampler(seed=seed) if spec.sampler == "tpe" else RandomSampler(seed=seed)


def pruner_for(spec: StudySpec) -> BasePruner:
    """The user's pruner replaces the one for learning curves. ``--trial-limit`` always holds."""
    if spec.pruner is None:
        return default_pruner(spec.trial_limit)
    return AnyPruner(CostPruner(max_cost=spec.trial_limit), spec.pruner)
