"""Unattended, cost-aware tuning of speech recognisers with Optuna."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optuna_asr.search import CMAESSampler, CostPruner, GPEISampler

__all__ = ["CMAESSampler", "CostPruner", "GPEISampler"]


def __getattr__(name: str) -> Any:
    # Deferred, so that the command line can print its help without loading Optuna.
    if name in __all__:
        from optuna_asr import search

        return getattr(search, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
