"""Print how the samplers behave at a cost limit, under a budget, with a cache, and at scale.

python benchmarks/search/limits.py wall budget cache speed
"""

import argparse
import functools
import time
import warnings
from collections.abc import Callable
from statistics import mean, median

import numpy as np
import optuna
from problems import Array, network, scaling

from optuna_asr.search import CMAESSampler, GPEISampler, record_cost, record_stages

SAMPLERS = {"gp-ei": GPEISampler, "cma-es": CMAESSampler}


def suggest(trial: optuna.Trial, dimensions: int) -> Array:
    return np.array([trial.suggest_float(f"x{j}", 0, 1) for j in range(dimensions)])


def wall_study(sampler: optuna.samplers.BaseSampler, dimensions: int) -> tuple[float, float]:
    """Return the share of trials 30 to 59 that were cut, and the best trial's distance to the wall.

    The loss falls towards the corner at 1, and every trial whose mean coordinate exceeds 0.65
    costs more than 100 and is cut.
    """

    def objective(trial: optuna.Trial) -> float:
        x = suggest(trial, dimensions)
        cost = 100 * np.exp(5 * (x.mean() - 0.65))
        record_cost(trial, min(cost, 100), cut=cost > 100)
        if cost > 100:
            raise optuna.TrialPruned
        return float(((1 - x) ** 2).sum())

    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, 60)
    cut = mean(trial.value is None for trial in study.trials[30:])
    return cut, 0.65 - mean(study.best_params.values())


def wall(seeds: int) -> None:
    for name, sampler in SAMPLERS.items():
        for max_cost in (100, None):
            for dimensions in (2, 6):
                runs = [
                    wall_study(sampler(seed=s, max_cost=max_cost), dimensions) for s in range(seeds)
                ]
                cut, gap = zip(*runs, strict=True)
                print(
                    f"{name:7} max_cost={max_cost} {dimensions}-D: cut {mean(cut):.0%} (worst "
                    f"{max(cut):.0%}), gap to the wall {median(gap):.3f} (worst {max(gap):.3f})"
                )


def budget_study(seed: int, budget: float, told: bool) -> float:
    """Return the best loss finished within a budget, where the costliest corner is the best."""
    left, best = budget, np.inf

    def objective(trial: optuna.Trial) -> float:
        nonlocal left, best
        x = suggest(trial, 4)
        cost, loss = np.exp(np.array([2, 1.5, 1, 1]) @ (x - 1)), float(scaling(x))
        record_cost(trial, cost)
        if (left := left - cost) < 0:
            trial.study.stop()
        else:
            best = min(best, loss)
        return loss

    sampler = GPEISampler(seed=seed, remaining=(lambda: left) if told else None)
    optuna.create_study(sampler=sampler).optimize(objective, 100)
    return best


def budget(seeds: int) -> None:
    print(f"optimum {scaling(np.ones(4)):.2f}; budgets are in runs of the costliest system")
    for size in (0.5, 1.5, 4):
        for told in (False, True):
            loss = median(budget_study(seed, size, told) for seed in range(seeds))
            print(f"budget {size}, remaining {'given' if told else 'not given'}: loss {loss:.2f}")


def cache_study(seed: int, told: bool) -> float:
    """Return the real cost of reaching a loss of 7.7, where 90% of a run is a cacheable stage."""
    upstream, stored, spent = ["x0", "x1", "x5"], set(), 0.0

    def objective(trial: optuna.Trial) -> float:
        nonlocal spent
        x = suggest(trial, 7)
        cost, key = np.exp(2 * x[0] + x[1] - 1.5), tuple(trial.params[name] for name in upstream)
        spent += cost * (0.1 if key in stored else 1)
        stored.add(key)
        record_cost(trial, cost)
        if told:
            record_stages(trial, [(upstream, 0.9 * cost)])
        if network(x) <= 7.7:
            trial.study.stop()
        return float(network(x))

    optuna.create_study(sampler=GPEISampler(seed=seed)).optimize(objective, 150)
    return spent


def cache(seeds: int) -> None:
    for told in (False, True):
        spent = median(cache_study(seed, told) for seed in range(seeds))
        print(f"stages {'recorded' if told else 'not recorded'}: cost {spent:.1f}")


def suggestion_time(sampler: Callable[[], optuna.samplers.BaseSampler], n: int, cut: bool) -> float:
    """Return the median CPU milliseconds of the 9 trials that follow ``n`` random ones."""

    def objective(trial: optuna.Trial) -> float:
        x = suggest(trial, 6)
        record_cost(trial, np.exp(3 * x[0] + x[1]))
        if cut and 3 * x[0] + x[1] > 3:
            raise optuna.TrialPruned
        return float(network(np.append(x, 0)))

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n)
    study.sampler, times = sampler(), []
    for _ in range(9):
        began = time.process_time()
        study.optimize(objective, 1)
        times.append(time.process_time() - began)
    return 1000 * median(times)


def speed(_seeds: int) -> None:
    for name, sampler in {**SAMPLERS, "optuna-gp": optuna.samplers.GPSampler}.items():
        for n in (100, 1000):
            times = [
                suggestion_time(functools.partial(sampler, seed=0), n, cut) for cut in (False, True)
            ]
            print(f"{name:9} {n:4} trials: {times[0]:.0f} ms, {times[1]:.0f} ms with cut trials")


def main() -> None:
    experiments = {function.__name__: function for function in (wall, budget, cache, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiments", nargs="+", choices=experiments)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    for name in args.experiments:
        experiments[name](args.seeds)


if __name__ == "__main__":
    main()
