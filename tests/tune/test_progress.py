import pytest
from optuna.trial import TrialState

from optuna_asr.flow import Event
from optuna_asr.terminal import Terminal
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.trials.outcome import Outcome
from optuna_asr.tuner.trials.progress import Progress
from optuna_asr.tuner.trials.stage_times import StageTimes


def times_of(*events):
    times = StageTimes()
    for event in events:
        times.add(event)
    return times


def test_a_stage_shows_its_share_and_the_time_that_it_has_left():
    times = times_of(Event("train", "k", "start"), Event("train", "k", "tick", seconds=75))
    assert times.activity == "train, for 0:01:15"
    times.add(Event("train", "k", "tick", seconds=90, step=1, steps=4))
    times.add(Event("train", "k", "step", seconds=90, step=3, metrics={"loss": 1}))
    assert (times.activity, times.least_seconds_left) == ("train 25%, 0:04:30 left", 0)


def test_the_least_time_left_follows_the_fastest_step():
    seconds = {1: 10, 2: 12, 3: 17}
    times = times_of(
        *(Event("a", "k", "step", seconds=x, step=n, steps=10) for n, x in seconds.items())
    )
    assert times.least_seconds_left == 7 * 2


@pytest.mark.parametrize(
    ("workers", "cached", "left"), [(1, False, 40), (2, False, 20), (1, True, 40)]
)
def test_the_time_left_leaves_out_the_stages_that_all_trials_share(workers, cached, left, tmp_path):
    spec = StudySpec.of({"trials": 5, "workers": workers})
    progress = Progress(spec, Terminal(quiet=True), 0, 9.0, budget_left=lambda: float("inf"))
    features = Event("features", "a", "done", seconds=600, cached=cached)
    progress.started(0, times_of(features, Event("train", "b", "done", seconds=10, cached=cached)))
    progress.finished(0, {}, Outcome(TrialState.PRUNED), {"a": set(), "b": {"x"}}, tmp_path / "log")
    assert progress.seconds_left() == left
