"""Who runs a trial, and what becomes of it when they die."""

import math
import os
import secrets
import socket
import time
from collections.abc import Sequence
from typing import Any

import optuna
import psutil
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search.history import fixed_params
from optuna_asr.tune.records import FORGIVEN, INTERRUPTED, LIMIT, OWNER, REASON, RETRY_OF

HEARTBEAT = 60.0  # seconds between the signs of life that a running trial gets
_SILENCE = 15 * HEARTBEAT  # after which a tuner on another machine counts as dead
_TOKEN = secrets.token_hex(4)


def this_tuner() -> dict[str, Any]:
    return {"host": socket.gethostname(), "pid": os.getpid(), "token": _TOKEN, "heard": time.time()}


def is_ours(trial: FrozenTrial) -> bool:
    return trial.user_attrs.get(OWNER, {}).get("token") == _TOKEN


def orphaned(trial: FrozenTrial) -> bool:
    """Say whether the tuner of a trial is dead."""
    owner = trial.user_attrs.get(OWNER)
    if not owner or is_ours(trial):
        return not owner  # it is written in the same turn as the trial begins
    if owner["host"] != socket.gethostname():
        ended = trial.datetime_complete.timestamp() if trial.datetime_complete else math.inf
        return time.time() - owner.get("heard", ended) > _SILENCE  # format 1 has no heartbeat
    try:
        process = psutil.Process(owner["pid"])
        began = trial.datetime_start.timestamp() if trial.datetime_start else math.inf
        # A process younger than the trial merely has its owner's number.
        reused = process.create_time() > began + 1 or owner["pid"] == os.getpid()
        return reused or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def recover(study: optuna.Study, limit: float | None, forgiven: int) -> list[FrozenTrial]:
    """Close the trials that dead tuners left running, and return all trials. It needs a turn.

    Interrupted trials are queued again. So is the start if it was cut under a lower limit, or if
    it failed before trial number ``forgiven``.
    """
    trials = study.get_trials(deepcopy=False)
    abandoned = [t for t in trials if t.state == TrialState.RUNNING and orphaned(t)]
    for trial in abandoned:
        for key, value in ((INTERRUPTED, True), (REASON, "Its tuner was killed.")):
            study._storage.set_trial_user_attr(trial._trial_id, key, value)
        study.tell(trial.number, state=TrialState.FAIL)
    trials = study.get_trials(deepcopy=False) if abandoned else trials
    retried, queued = {trial.user_attrs.get(RETRY_OF) for trial in trials}, False
    for trial in trials:
        if trial.state not in (TrialState.PRUNED, TrialState.FAIL) or trial.number in retried:
            continue
        params = fixed_params(trial)
        if trial.state == TrialState.PRUNED:
            mended = trial.user_attrs.get(LIMIT, math.inf) < (limit or math.inf)
        else:
            mended = trial.number < forgiven
        is_start = params == trials[0].system_attrs.get("fixed_params")
        if params and (trial.user_attrs.get(INTERRUPTED) or (mended and is_start)):
            study.enqueue_trial(params, {RETRY_OF: trial.number})
            queued = True
    return study.get_trials(deepcopy=False) if queued else trials


def forgive(study: optuna.Study) -> int:
    """Write off the failures of a study that has no result: the user has mended something."""
    trials = study.get_trials(deepcopy=False)
    if trials[0].state.is_finished() and all(t.state != TrialState.COMPLETE for t in trials):
        study.set_user_attr(FORGIVEN, 1 + max(t.number for t in trials if t.state.is_finished()))
    return study.user_attrs.get(FORGIVEN, 0)


def counted(trials: Sequence[FrozenTrial], forgiven: int) -> int:
    """Return how many trials count towards ``--trials``."""
    return sum(
        trial.state != TrialState.WAITING
        and INTERRUPTED not in trial.user_attrs
        and (trial.state != TrialState.FAIL or trial.number >= forgiven)
        for trial in trials
    )


def attempts(trials: Sequence[FrozenTrial], number: int) -> int:
    """Return how many trials in a row, up to this one, have had the same point."""
    count = 1
    while (number := trials[number].user_attrs.get(RETRY_OF, -1)) >= 0:
        count += 1
    return count
