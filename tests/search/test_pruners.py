"""Recording cost, and the pruners."""

import math

import optuna
import pytest
from optuna.trial import TrialState

from optuna_asr.search import (
    AnyPruner,
    Cost,
    CostPruner,
    CurvePruner,
    RelativeCostPruner,
    cost_of,
    default_pruner,
    prune_reason,
    record_cost,
    record_stages,
)
from optuna_asr.search.outcome import Outcome, outcome_of

CURVES = [[14, 12, 11, 10.5, 10], [13, 12.5, 12, 11.5, 11], [15, 13, 12, 12, 12]]


def study_of(pruner, costs=(10, 10, 10), sign=1):
    study = optuna.create_study(pruner=pruner, direction="minimize" if sign > 0 else "maximize")
    for cost, curve in zip(costs, CURVES, strict=True):
        values = {step: sign * value for step, value in enumerate(curve)}
        study.add_trial(
            optuna.create_trial(
                value=values[4], intermediate_values=values, user_attrs={"cost": cost}
            )
        )
    return study


def stopping_step(trial, curve):
    for step, value in enumerate(curve):
        trial.report(value, step)
        if trial.should_prune():
            return step
    return None


def pruned(trial):
    trial.study.tell(trial, state=TrialState.PRUNED)
    return trial.study.trials[trial.number]


def test_cost_is_the_attribute_or_else_the_duration():
    study = optuna.create_study()
    study.optimize(lambda trial: 0.0, 1)
    study.optimize(lambda trial: trial.set_user_attr("cost", 7) or 0.0, 1)
    assert cost_of(study.trials[0]) == Cost(study.trials[0].duration.total_seconds(), cut=False)
    assert cost_of(study.trials[1]) == Cost(7, cut=False)


def test_a_projection_bounds_a_cut_trial_but_not_a_complete_one():
    study = optuna.create_study()
    cut, complete = study.ask(), study.ask()
    for trial in (cut, complete):
        record_cost(trial, 10, progress=0.1)
        record_cost(trial, 12)
    study.tell(complete, 1.0)
    assert cost_of(pruned(cut)) == Cost(100, cut=True)
    assert cost_of(study.trials[1]) == Cost(12, cut=False)


def test_a_steady_run_costs_one_write_a_call(monkeypatch):
    study = optuna.create_study(pruner=default_pruner(1000))
    trial, writes = study.ask(), []
    for method in ("set_trial_user_attr", "set_trial_system_attr"):
        monkeypatch.setattr(trial.storage, method, lambda *args: writes.append(args))
    for second in range(1, 101):
        record_cost(trial, second, progress=second / 100)
        assert not trial.should_prune()
    assert len(writes) == 101


def test_the_limit_cuts_as_soon_as_progress_shows_an_overrun(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    trial = optuna.create_study(storage=storage, pruner=CostPruner(max_cost=100)).ask()
    record_cost(trial, 9, progress=0.1)
    assert not trial.should_prune()
    assert prune_reason(trial) is None
    trial.report(1.0, 0)
    record_cost(trial, 30, progress=0.2)
    assert trial.should_prune()
    assert prune_reason(trial) == "It would cost at least 150 s, over the limit of 100 s."
    assert outcome_of(pruned(trial)) == Outcome.CUT


@pytest.mark.parametrize(("max_cost", "expected"), [(1e-9, True), (1e9, False), (None, False)])
def test_without_a_recorded_cost_the_limit_is_on_duration(max_cost, expected):
    assert (
        optuna.create_study(pruner=CostPruner(max_cost=max_cost)).ask().should_prune() == expected
    )


@pytest.mark.parametrize(
    ("costs", "seconds", "first_value", "expected"),
    [
        ((10, 10, 10), 49, 20, False),
        ((10, 10, 10), 51, 20, True),
        ((40, 10, 10), 51, 20, False),  # The best system is a slow one.
        ((10, 10, 10), 51, 13, False),  # This one is ahead of the best.
    ],
)
def test_relative_limit(costs, seconds, first_value, expected):
    trial = study_of(RelativeCostPruner(factor=5, n_startup_trials=3), costs).ask()
    trial.report(first_value, 0)
    record_cost(trial, seconds)
    assert trial.should_prune() == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([30, 30, 30, 30, 30], 1),
        ([math.nan] * 5, 1),
        ([13.5, 13.4, 13.4, 13.4, 13.4], 2),
        ([30, 24, 18, 13, 9], None),  # A slow starter that wins.
        ([12, 11, 10.4, 10.3, 10.2], None),
    ],
)
def test_only_hopeless_curves_are_stopped(curve, expected, sign):
    trial = study_of(CurvePruner(), sign=sign).ask()
    assert stopping_step(trial, [sign * value for value in curve]) == expected
    if expected is not None:
        assert f"step {expected}" in prune_reason(trial)
        assert outcome_of(pruned(trial)) == Outcome.HOPELESS


def test_the_default_keeps_a_slow_winner():
    trial = study_of(default_pruner(None)).ask()
    record_cost(trial, 1e6, progress=0.01)
    assert stopping_step(trial, [16, 14, 12, 10, 9]) is None


def test_trial_zero_is_cut_only_by_the_fixed_limit():
    study = optuna.create_study(pruner=AnyPruner(default_pruner(1e4), RelativeCostPruner()))
    start = study.ask()
    study.add_trials(study_of(None).trials * 2)
    record_cost(start, 9e3)
    assert stopping_step(start, [50] * 5) is None
    record_cost(start, 2e4)
    assert start.should_prune()


def test_optunas_pruners_combine_and_are_named():
    pruner = AnyPruner(CostPruner(max_cost=100), optuna.pruners.ThresholdPruner(upper=20))
    trial = study_of(pruner).ask()
    assert stopping_step(trial, [15, 25]) == 1
    assert prune_reason(trial) == "ThresholdPruner stopped it."


def test_running_out_of_memory_is_a_cut_even_after_a_curve():
    trial = study_of(None).ask()
    trial.report(12, 0)
    record_cost(trial, 3, cut=True)
    assert outcome_of(pruned(trial)) == Outcome.CUT


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda trial: record_cost(trial, -1), "seconds"),
        (lambda trial: record_cost(trial, math.nan), "seconds"),
        (lambda trial: record_cost(trial, 1, progress=0), "progress"),
        (lambda trial: record_stages(trial, [("units", 1.0)]), "collection"),
        (lambda _: CostPruner(max_cost=0), "max_cost"),
        (lambda _: RelativeCostPruner(factor=0.5), "factor"),
        (lambda _: AnyPruner([CostPruner()]), "separate"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(optuna.create_study().ask())
