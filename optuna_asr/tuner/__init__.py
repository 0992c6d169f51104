"""Running a study. Start reading at :mod:`optuna_asr.tuner.api`."""
