"""Tune a made-up network whose larger sizes are slower, within a limit on each trial's cost."""

import math
from pathlib import Path

import optuna
import optunahub

root = Path(__file__).resolve().parents[2]
package = optunahub.load_local_module("samplers/gp_ei", registry_root=str(root))


def objective(trial: optuna.Trial) -> float:
    units = trial.suggest_int("units", 32, 4096, log=True)
    rate = trial.suggest_float("rate", 1e-5, 1e-1, log=True)
    seconds = units / 10
    trial.set_user_attr("cost", min(seconds, 120))
    if seconds > 120:
        raise optuna.TrialPruned
    return 8 + 60 / math.sqrt(units) + (math.log10(rate) + 2.5) ** 2


study = optuna.create_study(sampler=package.GPEISampler(seed=0, max_cost=120, n_trials=25))
study.optimize(objective, n_trials=25)
print(study.best_value, study.best_params)
