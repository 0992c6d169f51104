"""How GPEISampler uses cost, the cache, the budget and noise."""

import math

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution

from optuna_asr.search import GPEISampler, record_cost, record_stages
from optuna_asr.search.cost_model import CostModel
from optuna_asr.search.history import History
from optuna_asr.search.space import Space

SQUARE = dict.fromkeys("ab", FloatDistribution(0, 1))


def run(objective, count, seed=0, **options):
    """Run ``objective(trial, a, b)``, which returns a loss and a cost."""

    def wrapped(trial):
        loss, cost = objective(
            trial, trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)
        )
        record_cost(trial, cost)
        return loss

    study = optuna.create_study(sampler=GPEISampler(seed=seed, **options))
    study.optimize(wrapped, count)
    return study


def cost_model(study):
    history = History(Space(SQUARE), study.trials, {}, 1.0)
    return CostModel(history, ~history.running)


def test_cost_steers_a_parameter_that_does_not_matter():
    study = run(lambda _, a, b: ((a - 0.3) ** 2, math.exp(5 * b)), 15)
    assert np.median([trial.params["b"] for trial in study.trials]) < 0.1
    assert study.best_value < 1e-3


def test_cut_trials_are_lower_bounds_on_cost():
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for _ in range(40):
        trial = study.ask(SQUARE)
        cost = math.exp(6 * trial.params["a"])
        record_cost(trial, min(cost, 20))
        study.tell(trial, *([1.0] if cost < 20 else [None, optuna.trial.TrialState.PRUNED]))
    mean, _ = cost_model(study).predict(np.array([[-0.3, 0.0], [0.4, 0.0]]))
    np.testing.assert_allclose(mean, [1.2, 5.4], atol=0.4)


def test_savings_add_up_over_stages_and_not_over_trials():
    study = optuna.create_study()
    for b in (0.1, 0.2):
        study.enqueue_trial({"a": 0.5, "b": b})
        trial = study.ask(SQUARE)
        stages = [([], 1), (["a"], 4), (["a"], 6), (["a", "fixed"], 20), (["b", "a"], 100)]
        record_stages(trial, stages)
        record_cost(trial, 201)
        study.tell(trial, 1.0)
    model, points = cost_model(study), np.array([[0.4, 0.1], [0.5, 0.9], [0.5, 0.2]])
    assert model.shared == 1
    np.testing.assert_allclose(model.uncached(points), np.array([200, 170, 70]) / 200)
    assert model.uses(points).tolist() == [1, 2, 2]


@pytest.mark.parametrize("seed", range(3))
def test_cheap_reuse_does_not_keep_the_search_from_the_parameter_that_matters(seed):
    def objective(trial, a, b):
        record_stages(trial, [([], 22), (["a"], 18), (["a", "b"], 8)])
        return (a - 0.9) ** 2 + 0.001 * math.sin(40 * b), 48

    assert run(objective, 10, seed=seed).best_value < 0.02


def test_cached_stages_are_reused():
    def objective(trial, a, b):
        record_stages(trial, [(["a"], 95)])
        return (a - 0.7) ** 2 + (b - 0.2) ** 2, 100

    study = run(objective, 24)
    assert len({trial.params["a"] for trial in study.trials}) <= 12
    assert study.best_value < 0.005


@pytest.mark.parametrize("seed", range(3))
def test_a_budget_reaches_the_costly_optimum_and_is_not_overrun(seed):
    left = 4.0

    def objective(_, a, b):
        nonlocal left
        cost = 0.05 + math.exp(3 * (a + b - 2))
        left -= cost
        return 2 - a - b, cost

    study = run(objective, 200, seed, remaining=lambda: left)
    assert study.best_value < 0.05
    assert -0.05 < left < 0.1


def test_the_last_trials_go_to_the_best_systems_at_any_price():
    def objective(_, a, b):
        return 1 - a + (b - 0.3) ** 2, math.exp(16 * a + 12 * b)

    assert run(objective, 8, n_trials=8).best_value < 0.1 < run(objective, 8).best_value


def test_cost_stops_counting_when_costlier_is_always_better():
    assert run(lambda _, a, b: (2 - a - b, math.exp(8 * (a + b))), 10).best_value < 0.1


def test_noise_does_not_trap_the_search():
    rng = np.random.default_rng(0)
    study = run(
        lambda _, a, b: (4 * (a - 0.8) ** 2 + 4 * (b - 0.2) ** 2 + rng.normal(0, 0.1), 1), 40
    )
    late = np.median([list(trial.params.values()) for trial in study.trials[20:]], axis=0)
    np.testing.assert_allclose(late, [0.8, 0.2], atol=0.12)


def test_running_trials_spread_a_batch():
    study = run(lambda _, a, b: (math.sin(9 * a) + math.cos(7 * b), 1), 6)
    batch = np.array([list(study.ask(SQUARE).params.values()) for _ in range(4)])
    assert np.linalg.norm(batch[:, None] - batch, axis=-1)[np.triu_indices(4, 1)].mean() > 0.1


def test_the_last_value_of_a_stopped_curve_is_not_a_result():
    def objective(trial, a, b):
        if a > 0.6:
            trial.report(-100.0, 0)
            record_cost(trial, 1)
            raise optuna.TrialPruned
        return (a - 0.3) ** 2 + b, 1

    assert sum(trial.params["a"] > 0.6 for trial in run(objective, 25).trials) <= 6


def test_mcmc_finds_the_optimum():
    study = run(lambda _, a, b: ((a - 0.8) ** 2 + (b - 0.2) ** 2, 1), 18, mcmc_samples=4)
    assert study.best_value < 0.005


def test_a_parameter_without_effect_is_not_varied_for_free():
    def objective(trial):
        trained = trial.suggest_categorical("optimizer", ["ng", "none"]) == "ng"
        layers, damping = trial.suggest_int("layers", 1, 4), trial.suggest_float("damping", 0, 1)
        stages = [
            (["layers"], 5),
            (["layers", "optimizer", "damping"][: 2 + trained], 1 + 9 * trained),
        ]
        record_cost(trial, sum(seconds for _, seconds in stages))
        record_stages(trial, stages, whole=True)
        return abs(layers - 3) + (damping if trained else 0.1)

    study = optuna.create_study(sampler=GPEISampler(seed=0))
    study.optimize(objective, 20)
    untrained = [t.params["layers"] for t in study.trials if t.params["optimizer"] == "none"]
    assert len(untrained) == len(set(untrained)) > 0


def test_a_spent_budget_is_harmless_without_parameters_or_a_loop():
    study = optuna.create_study(sampler=GPEISampler(remaining=lambda: 0.0))
    study.optimize(lambda trial: 1.0, 1)
    for _ in range(3):
        study.tell(study.ask(SQUARE), 1.0)
    assert len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE])) == 4
