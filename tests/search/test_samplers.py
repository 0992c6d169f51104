"""What both samplers promise, in real Optuna studies."""

import math
import pickle

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from optuna_asr.search import CMAESSampler, GPEISampler, record_cost

pytestmark = pytest.mark.parametrize("sampler", [GPEISampler, CMAESSampler])

GRID = {"n": IntDistribution(1, 6, log=True), "c": CategoricalDistribution(["a", None, 3])}


def mixed(trial):
    units = trial.suggest_int("units", 16, 1024, log=True)
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    dropout = trial.suggest_float("dropout", 0, 0.8, step=0.1)
    criterion = trial.suggest_categorical("criterion", ["mmi", "mpe", "smbr"])
    record_cost(trial, units)
    misfit = math.log(units / 300) ** 2 + math.log10(rate / 0.05) ** 2 + 5 * (dropout - 0.2) ** 2
    return misfit + (criterion != "smbr")


def run(sampler, objective, n_trials, **options):
    study = optuna.create_study(sampler=sampler, **options)
    study.optimize(objective, n_trials, catch=ArithmeticError)
    return study


def distinct(trials):
    return len({frozenset(trial.params.items()) for trial in trials})


@pytest.mark.parametrize("sign", [1, -1])
def test_finds_the_optimum_of_a_mixed_space(sampler, sign):
    direction = "minimize" if sign > 0 else "maximize"
    study = run(sampler(seed=0), lambda trial: sign * mixed(trial), 60, direction=direction)
    assert abs(study.best_value) < 0.1


def test_the_plain_algorithm_improves_and_ignores_cost(sampler):
    def free(trial):
        loss = mixed(trial)
        record_cost(trial, 1.0)
        return loss

    costly, constant = (run(sampler(seed=0, plain=True), f, 50) for f in (mixed, free))
    assert [t.params for t in costly.trials] == [t.params for t in constant.trials]
    assert costly.best_value < costly.trials[0].value / 2


def test_a_resumed_study_continues_as_if_unbroken(sampler, tmp_path):
    options = {
        "storage": f"sqlite:///{tmp_path}/study.db",
        "study_name": "s",
        "load_if_exists": True,
    }
    run(sampler(seed=1), mixed, 9, **options)
    resumed = run(pickle.loads(pickle.dumps(sampler(seed=1))), mixed, 5, **options)
    whole, other = run(sampler(seed=1), mixed, 14), run(sampler(seed=2), mixed, 14)
    assert [t.params for t in resumed.trials] == [t.params for t in whole.trials]
    assert other.trials[-1].params != whole.trials[-1].params


def test_the_first_trial_is_the_centre(sampler):
    params = run(sampler(), mixed, 1).trials[0].params
    assert params == {"units": 126, "rate": pytest.approx(0.01), "dropout": 0.4, "criterion": "mpe"}


@pytest.mark.parametrize("start_has_asked", [False, True])
def test_trials_beside_a_running_start_point_are_near_it(sampler, start_has_asked):
    space = {name: FloatDistribution(0, 1) for name in "abcdef"}
    study = optuna.create_study(sampler=sampler(seed=0))
    study.enqueue_trial(dict.fromkeys(space, 0.9))
    study.ask(space if start_has_asked else None)
    trials = [study.ask(space) for _ in range(3)]
    assert np.mean([list(trial.params.values()) for trial in trials]) > 0.7
    assert distinct(trials) == 3


@pytest.mark.parametrize("seed", range(4))
def test_no_repeat_whatever_happens_to_the_trials(sampler, seed):
    rng = np.random.default_rng(seed)
    study = optuna.create_study(sampler=sampler(seed=seed))
    for _ in range(18):
        trial = study.ask(GRID)
        record_cost(trial, rng.choice([0, 1, 1e9]))
        if (fate := rng.integers(5)) < 2:
            study.tell(trial, rng.choice([0, 1, 1e300, math.inf, -math.inf]))
        elif fate < 4:
            study.tell(trial, state=[TrialState.PRUNED, TrialState.FAIL][fate - 2])
    assert distinct(study.trials) == 18
    assert study.ask(GRID).params.keys() == GRID.keys()


def test_threads_repeat_nothing(sampler, tmp_path):
    study = optuna.create_study(sampler=sampler(seed=0), storage=f"sqlite:///{tmp_path}/study.db")
    study.optimize(lambda t: t.suggest_int("a", 0, 4) + t.suggest_int("b", 0, 4), 20, n_jobs=4)
    assert distinct(study.trials) == 20


def test_a_point_that_another_process_takes_meanwhile_is_given_up(sampler):
    study = optuna.create_study(sampler=sampler(seed=0))
    study.tell(study.ask(GRID), 1.0)
    propose = study.sampler._propose

    def racing(history, rng):
        point = propose(history, rng)
        if len(study.trials) == 2:
            study.enqueue_trial(history.space.decode(point))
        return point

    study.sampler._propose = racing
    assert study.ask(GRID).params != study.trials[2].system_attrs["fixed_params"]


def test_a_partly_enqueued_trial_is_completed_without_a_repeat(sampler):
    study = optuna.create_study(sampler=sampler(seed=0))
    for _ in range(6):
        study.enqueue_trial({"c": None})
        study.tell(study.ask(GRID), 1.0)
    assert distinct(study.trials) == 6


def test_conditional_parameters_are_tuned_and_empty_branches_not_repeated(sampler):
    def objective(trial):
        record_cost(trial, 1)
        optimizer = trial.suggest_categorical("optimizer", ["ng", "none", "sgd"])
        if optimizer == "none":
            return 0.5
        if optimizer == "sgd":
            return 0.3 + trial.suggest_float("rate", 0, 1)
        return (trial.suggest_float("damping", 0, 1) - 0.8) ** 2

    study = run(sampler(seed=0), objective, 35)
    assert study.best_value < 0.002
    assert distinct(study.trials) == 35


@pytest.mark.parametrize("ending", ["told the limit", "pruned", "failed"])
def test_ends_near_a_wall_and_seldom_hits_it(sampler, ending):
    def objective(trial):
        size = trial.suggest_float("a", 0, 1) + trial.suggest_float("b", 0, 1)
        trial.set_user_attr("cost", min(math.exp(3 * (size - 1.3)), 1.0))
        if size > 1.3:
            raise ArithmeticError if ending == "failed" else optuna.TrialPruned
        return -size

    max_cost = 1.0 if ending == "told the limit" else None
    study = run(sampler(seed=0, max_cost=max_cost), objective, 60)
    assert study.best_value < -1.25
    assert sum(trial.value is None for trial in study.trials[30:]) <= 6


def test_recovers_from_a_start_point_that_is_cut(sampler):
    def objective(trial):
        loss = mixed(trial)
        if trial.params["units"] > 100:
            record_cost(trial, 100, cut=True)
            raise optuna.TrialPruned
        return loss

    study = optuna.create_study(sampler=sampler(seed=0, max_cost=100))
    study.enqueue_trial({"units": 500, "rate": 0.01, "dropout": 0.0, "criterion": "mmi"})
    study.optimize(objective, 12)
    assert sum(trial.value is not None for trial in study.trials) >= 7


def test_a_long_history_is_modelled_by_its_best_part(sampler):
    study = run(optuna.samplers.RandomSampler(0), mixed, 400)
    before = study.best_value
    study.sampler = sampler(seed=0)
    study.optimize(mixed, 25)
    assert study.best_value < before


def test_bad_options_are_named(sampler):
    for name in ("seed", "max_cost"):
        with pytest.raises(ValueError, match=name):
            sampler(**{name: -1})


def test_a_constraint_keeps_the_search_on_its_side(sampler):
    def objective(trial):
        x, y = (trial.suggest_float(name, 0, 1) for name in "xy")
        trial.set_user_attr("cost", 1.0)
        trial.set_constraint("speed", x - 0.6)
        return 1 - x + (y - 0.3) ** 2

    study = optuna.create_study(sampler=sampler(seed=0))
    study.optimize(objective, n_trials=60)
    assert sum(trial.params["x"] > 0.7 for trial in study.trials[20:]) <= 6
    assert study.best_value < 0.46
