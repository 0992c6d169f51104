from optuna_asr.search import CMAESSampler

__all__ = ["CMAESSampler"]
