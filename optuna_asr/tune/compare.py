"""The end of a study: its start and its best trial, the only two that are scored on test."""

from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import InputError, StudyError
from optuna_asr.flow import Event
from optuna_asr.tune.display import activity
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.process import Worker
from optuna_asr.tune.study import MLFLOW_RUN, REASON, STAGES
from optuna_asr.tune.tracking import Run, Tracker
from optuna_asr.tune.worker import Failure

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def compare(
    experiment: Experiment, study: optuna.Study, tracker: Tracker, parent: Run, logs: Path
) -> dict[str, Any]:
    trials = study.get_trials(deepcopy=False, states=list(_STATES.values()))
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    if not complete:
        why = f" Trial {trials[-1].number}: {trials[-1].user_attrs.get(REASON)}" if trials else ""
        raise StudyError(f"No trial completed.{why}")
    starts = [trial for trial in trials if trial.params == trials[0].params] or trials
    chosen = {
        "start": next(
            (trial for trial in starts if trial.state == TrialState.COMPLETE), starts[-1]
        ),
        "best": min(complete, key=lambda trial: (trial.values[0], trial.number)),
    }
    systems: dict[int, dict[str, Any]] = {}
    for number, trial in {trial.number: trial for trial in chosen.values()}.items():
        systems[number] = {"trial": number} | _score(experiment, trial, logs)
        test, run_id = systems[number]["test"], trial.user_attrs.get(MLFLOW_RUN)
        if test and (run := tracker.resume(run_id)):
            run.log_score("test", test)
            run.flush(model=systems[number]["model"])
    result = {role: systems[trial.number] for role, trial in chosen.items()}
    last = trials[-1].number  # MLflow shows a metric's highest step, which a resumed study passes
    for role, system in result.items():
        parent.log(
            {f"{role}_{s}_wer": system[s]["wer"] for s in ("dev", "test") if system[s]}, last
        )
    parent.flush(best_trial=chosen["best"].number)
    counts = {
        name: sum(trial.state == state for trial in trials) for name, state in _STATES.items()
    }
    corpus = experiment.corpus and experiment.corpus.name
    return {"study": study.study_name, "corpus": corpus, "trials": counts, **result}


def _score(experiment: Experiment, trial: FrozenTrial, logs: Path) -> dict[str, Any]:
    stages = trial.user_attrs.get(STAGES, [])
    if trial.state != TrialState.COMPLETE:
        nothing = dict.fromkeys(("dev", "test", "model"))
        params, reason = experiment.start | trial.params, trial.user_attrs.get(REASON)
        return {"params": params, **nothing, "stages": stages, "reason": reason}
    ledger, log = Ledger(), logs / f"trial-{trial.number}.log"
    with (
        activity(f"Scoring trial {trial.number} on test", ledger),
        Worker(experiment, trial.params, True, log) as worker,
    ):
        while not isinstance(message := worker.receive(1.0), dict | Failure):
            if isinstance(message, Event):
                ledger.add(message)
    if isinstance(message, Failure):
        if message.kind == "input":
            raise InputError(message.reason)
        raise StudyError(f"Scoring trial {trial.number} on test failed: {message.reason} See {log}")
    # Dev's stages are all cached by now; the trial knows which it computed.
    return message | {"stages": stages + ledger.summary()[len(stages) :]}
