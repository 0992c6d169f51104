"""CMA-ES's distribution, rebuilt from stored trials."""

import numpy as np
import optuna
from cmaes import CMA
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from optuna_asr.search import CMAESSampler
from optuna_asr.search.evolution import Strategy, replay
from optuna_asr.search.history import History
from optuna_asr.search.space import Space

SQUARE = dict.fromkeys("ab", FloatDistribution(0, 1))


def started(points):
    study = optuna.create_study()
    for a, b in points:
        study.enqueue_trial({"a": a, "b": b})
    return study, [study.ask(SQUARE) for _ in points]


def replayed(study):
    return replay(History(Space(SQUARE), study.trials, {}, 1.0), 0.25, 4, np.random.default_rng(0))


def test_results_count_in_the_order_they_finish_as_in_the_library():
    rng = np.random.default_rng(0)
    points = rng.uniform(0.4, 0.6, (13, 2))
    study, trials = started(points)
    order = rng.permutation(13)[:12]
    for row in order:
        study.tell(trials[row], points[row].sum())
    oracle = CMA(mean=points[0], sigma=0.25, population_size=4)
    for rows in order.reshape(3, 4):
        oracle.tell([(points[row], points[row].sum()) for row in rows])
    ours = replayed(study).draw(5000, rng)
    theirs = np.array([oracle.ask() for _ in range(5000)])
    np.testing.assert_allclose(ours.mean(axis=0), oracle.mean, atol=0.01)
    np.testing.assert_allclose(np.cov(ours.T), np.cov(theirs.T), atol=0.001)


def test_cut_trials_rank_last_whatever_they_reported():
    study, trials = started([(0.5, 0.5), (0.3, 0.5), (0.7, 0.5), (0.8, 0.5)])
    for trial in trials[:2]:
        study.tell(trial, 10.0)
    for trial in trials[2:]:
        trial.report(0.0, 0)
        study.tell(trial, state=TrialState.PRUNED)
    assert replayed(study).draw(5000, np.random.default_rng(0))[:, 0].mean() < 0.5


def test_a_stalled_run_restarts_with_a_larger_population():
    study, trials = started(np.random.default_rng(0).random((80, 2)))
    for trial in trials:
        study.tell(trial, 1.0)
    assert replayed(study).population_size == 8


def test_integers_and_choices_settle_but_never_freeze():
    space = Space({"n": IntDistribution(0, 9), "c": CategoricalDistribution("abc")})
    strategy, winner = Strategy(space, space.centre, 0.25, 4), {"n": 7, "c": "c"}
    for _ in range(40):
        strategy.tell(space.encode([winner] * 4))
    draws = [space.decode(point) for point in strategy.draw(1000, np.random.default_rng(0))]
    for name, value in winner.items():
        assert 700 < sum(draw[name] == value for draw in draws) < 950


def test_converges_in_a_narrow_tilted_valley():
    def objective(trial):
        a, b = trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)
        trial.set_user_attr("cost", 1)
        return 100 * (a - b) ** 2 + (a + b - 1.5) ** 2

    study = optuna.create_study(sampler=CMAESSampler(seed=0))
    study.optimize(objective, 150)
    assert study.best_value < 1e-5
