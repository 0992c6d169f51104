"""Our samplers and their peers behind one ask-and-tell interface. FLAML is installed apart."""

import functools
import itertools
import logging
from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from problems import Problem

from optuna_asr.search import CMAESSampler, GPEISampler

Tell = Callable[[float, float], None]
# Returns the parameters to try and a function taking their loss and cost; None if it has none.
Ask = Callable[[], tuple[dict[str, Any], Tell] | None]


def optuna_tuner(sampler: Callable[..., Any], problem: Problem, seed: int, **options: Any) -> Ask:
    study = optuna.create_study(sampler=sampler(seed=seed, **options))

    def ask() -> tuple[dict[str, Any], Tell]:
        trial = study.ask(dict(problem.space))

        def tell(loss: float, cost: float) -> None:
            trial.set_user_attr("cost", cost)
            study.tell(trial, loss)

        return trial.params, tell

    return ask


def flaml_tuner(algorithm: str, problem: Problem, seed: int) -> Ask:
    """CFO or BlendSearch, told which end of each parameter is cheap."""
    import flaml

    logging.getLogger("flaml").setLevel(logging.ERROR)
    space = {}
    for name, values in problem.space.items():
        if isinstance(values, CategoricalDistribution):
            space[name] = flaml.tune.choice(list(values.choices))
        elif isinstance(values, IntDistribution):
            space[name] = flaml.tune.randint(values.low, values.high + 1)
        else:
            space[name] = flaml.tune.uniform(values.low, values.high)
    searcher = getattr(flaml, algorithm)(
        metric="loss",
        mode="min",
        space=space,
        low_cost_partial_config=dict(problem.cheap),
        cost_attr="cost",
        seed=seed,
    )
    names = map(str, itertools.count())

    def ask() -> tuple[dict[str, Any], Tell] | None:
        for name in itertools.islice(names, 100):
            if config := searcher.suggest(name):
                break
        else:
            return None

        def tell(loss: float, cost: float) -> None:
            searcher.on_trial_complete(name, {"loss": loss, "cost": cost, "config": config})

        return config, tell

    return ask


TUNERS: dict[str, Callable[..., Ask]] = {
    "gp-ei": functools.partial(optuna_tuner, GPEISampler),
    "cma-es": functools.partial(optuna_tuner, CMAESSampler),
    "random": functools.partial(optuna_tuner, optuna.samplers.RandomSampler),
    "optuna-tpe": functools.partial(optuna_tuner, optuna.samplers.TPESampler),
    "optuna-gp": functools.partial(optuna_tuner, optuna.samplers.GPSampler),
    "optuna-cma": functools.partial(optuna_tuner, optuna.samplers.CmaEsSampler),
    "cfo": functools.partial(flaml_tuner, "CFO"),
    "blendsearch": functools.partial(flaml_tuner, "BlendSearch"),
}
