"""What must be run before the sampler chooses: the start, interrupted trials, and good guides."""

import math
from collections.abc import Sequence

from optuna.trial import FrozenTrial, TrialState

from optuna_asr import private_api
from optuna_asr.flow import Value
from optuna_asr.search.history import fixed_params
from optuna_asr.tuner.study.records import (
    INTERRUPTED,
    REASON,
    RETRY_OF,
    StoredStudy,
    is_interrupted,
    is_outdated,
)
from optuna_asr.tuner.study.standings import competing, complete, start_trial
from optuna_asr.tuner.study.tuners import is_orphaned, tuners_of

TUNER_KILLED = "Its tuner was killed."


def close_abandoned(stored: StoredStudy) -> list[FrozenTrial]:
    """Close the trials that dead tuners left running, and return all trials.

    The caller holds the database's lock.
    """
    trials = stored.trials()
    running = [trial for trial in trials if trial.state == TrialState.RUNNING]
    tuners = tuners_of(stored.study) if running else {}
    abandoned = [trial for trial in running if is_orphaned(trial, tuners)]
    for trial in abandoned:
        interrupt(stored, trial, TUNER_KILLED)
    return stored.trials() if abandoned else trials


def interrupt(stored: StoredStudy, trial: FrozenTrial, reason: str) -> None:
    private_api.set_trial_user_attr(stored.study, trial, INTERRUPTED, True)
    private_api.set_trial_user_attr(stored.study, trial, REASON, reason)
    private_api.fail_trial(stored.study, trial)


def attempts(trials: Sequence[FrozenTrial], number: int) -> int:
    """Return how many trials in a row, up to this one, have had the same point."""
    count = 1
    while RETRY_OF in trials[number].user_attrs:
        number = trials[number].user_attrs[RETRY_OF]
        count += 1
    return count


class Agenda:
    """Counts a study's trials, and queues the points that are owed one.

    The caller holds the database's lock for every call.

    Args:
        trial_limit: Today's limit on a trial's cost.
        promising: Points that did well before the study changed. Each gets a trial.
    """

    def __init__(
        self,
        stored: StoredStudy,
        trial_limit: float | None,
        promising: list[dict[str, Value]],
    ) -> None:
        self._stored = stored
        self._promising = list(promising)
        trials = stored.trials()
        # If nothing has worked so far, the user has probably mended the cause since.
        finished = competing(trials)
        if finished and not complete(trials):
            stored.first_counted_failure = finished[-1].number + 1
        self._first_counted_failure = stored.first_counted_failure
        self._start = start_trial(stored, trials)
        self._start_is_owed = self._start is None or self._deserves_retry(self._start, trial_limit)

    def _deserves_retry(self, start: FrozenTrial, trial_limit: float | None) -> bool:
        record = self._stored.record_of(start)
        if start.state == TrialState.COMPLETE or record.killed:
            return record.killed
        if start.state == TrialState.PRUNED:
            return (record.trial_limit or math.inf) < (trial_limit or math.inf)
        return start.number < self._first_counted_failure

    @property
    def lacks_start(self) -> bool:
        """Whether the start has never been run. It then is, however many trials there are."""
        return self._start is None and self._start_is_owed

    def counted(self, trials: Sequence[FrozenTrial]) -> int:
        """Return how many trials count towards ``--trials``."""
        running = sum(trial.state == TrialState.RUNNING for trial in trials)
        finished = sum(
            trial.state != TrialState.FAIL or trial.number >= self._first_counted_failure
            for trial in competing(trials)
        )
        return running + finished

    def drop_start_if_begun(self, trials: Sequence[FrozenTrial]) -> None:
        """Note whether another tuner has begun the start, or it waits to be tried again."""
        if self._start_is_owed:
            since = trials[self._start.number + 1 :] if self._start else trials
            self._start_is_owed = not self._has_trial(self._stored.definition.start, since)

    def queue_next(self, trials: Sequence[FrozenTrial]) -> None:
        """Queue the next point that is owed a trial, if there is one and none is waiting."""
        if any(trial.state == TrialState.WAITING for trial in trials) and not self._start_is_owed:
            return
        study = self._stored.study
        retried = {trial.user_attrs.get(RETRY_OF) for trial in trials}
        for trial in trials:
            is_owed = is_interrupted(trial) and not is_outdated(trial)
            if is_owed and trial.number not in retried and fixed_params(trial):
                study.enqueue_trial(self._stored.point_of(trial), {RETRY_OF: trial.number})
                return
        if self._start_is_owed:
            study.enqueue_trial(self._stored.definition.start)
            return
        while self._promising:
            point = self._promising.pop(0)
            if not self._has_trial(point, trials):
                study.enqueue_trial(point)
                return

    def _has_trial(self, point: dict[str, Value], trials: Sequence[FrozenTrial]) -> bool:
        for trial in trials:
            if is_outdated(trial) or is_interrupted(trial):
                continue
            if trial.state.is_finished():
                params = self._stored.point_of(trial)
            else:
                params = fixed_params(trial)
            if params == point:
                return True
        return False
