"""Improve on a known configuration of a made-up GMM system."""

import math
from pathlib import Path

import optuna
import optunahub

root = Path(__file__).resolve().parents[2]
package = optunahub.load_local_module("samplers/cma_es", registry_root=str(root))


def objective(trial: optuna.Trial) -> float:
    states = trial.suggest_int("states", 200, 6000, step=100)
    gaussians = trial.suggest_int("gaussians", 1000, 40000, log=True)
    features = trial.suggest_categorical("features", ["deltas", "lda"])
    trial.set_user_attr("cost", gaussians / 200)
    misfit = math.log(states / 900) ** 2 + math.log(gaussians / states / 8) ** 2
    return misfit + (9 if features == "lda" else 11)


study = optuna.create_study(sampler=package.CMAESSampler(seed=0))
study.enqueue_trial({"states": 1800, "gaussians": 9000, "features": "deltas"})
study.optimize(objective, n_trials=40)
print(study.best_value, study.best_params)
