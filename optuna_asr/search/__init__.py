"""Cost-aware samplers and pruners that work in any Optuna study."""

from optuna_asr.search.cma_es import CMAESSampler
from optuna_asr.search.cost import Cost, cost_of, record_cost, record_stages
from optuna_asr.search.gp_ei import GPEISampler
from optuna_asr.search.outcome import feasible, prune_reason
from optuna_asr.search.pruners import (
    AnyPruner,
    CostPruner,
    CurvePruner,
    RelativeCostPruner,
    default_pruner,
)

__all__ = [
    "AnyPruner",
    "CMAESSampler",
    "Cost",
    "CostPruner",
    "CurvePruner",
    "GPEISampler",
    "RelativeCostPruner",
    "cost_of",
    "default_pruner",
    "feasible",
    "prune_reason",
    "record_cost",
    "record_stages",
]
