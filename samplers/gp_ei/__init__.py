from optuna_asr.search import GPEISampler

__all__ = ["GPEISampler"]
