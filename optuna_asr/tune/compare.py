"""The end of a study: its start and its best trial, the only two that are scored on test."""

from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import StudyError
from optuna_asr.flow import Event
from optuna_asr.tune.display import activity, last_lines, say
from optuna_asr.tune.export import NO_RECOGNIZER, export
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.process import Worker
from optuna_asr.tune.records import (
    DETAILS,
    DEV,
    REASON,
    STAGES,
    result_of,
    set_scored,
    start_and_best,
)
from optuna_asr.tune.storage import Storage
from optuna_asr.tune.tracking import Tracker
from optuna_asr.tune.trial import Outcome
from optuna_asr.tune.worker import Failure
from optuna_asr.tune.workplace import Workplace


def compare(place: Workplace, storage: Storage, tracker: Tracker) -> dict[str, Any]:
    study = place.study
    every = study.get_trials(deepcopy=False)
    trials, chosen = [trial for trial in every if trial.state.is_finished()], start_and_best(every)
    if "best" not in chosen:
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        last = (complete or trials)[-1:]
        why = "".join(f" Trial {t.number}: {t.user_attrs.get(REASON)}" for t in last)
        raise StudyError(f"No trial {'kept within --at-most' if complete else 'completed'}.{why}")
    best, model = chosen["best"], None
    both = {t.number: t for t in chosen.values() if t.state == TrialState.COMPLETE}
    scored = {number: _score(place, trial) for number, trial in both.items()}
    if "acoustic_model" in (winner := scored[best.number]["system"]):
        model = winner["model"] = str(export(Path(winner["model"]), place.export))
    elif place.options.export:
        say(NO_RECOGNIZER)
    with storage.turn():
        set_scored(study, scored)
        place.pin()

    tracker.log_final({number: own["system"] for number, own in scored.items()}, best.number, model)
    for role, trial in chosen.items():
        system = scored.get(trial.number, {}).get("system", {})
        wers = {f"{role}_{s}_wer": system[s]["wer"] for s in ("dev", "test") if system.get(s)}
        # MLflow shows a metric's highest step, which a resumed study passes.
        tracker.parent.log(wers, trials[-1].number)
    tracker.flush(tracker.parent, best_trial=best.number)
    return result_of(study)


def _score(place: Workplace, trial: FrozenTrial) -> dict[str, Any]:
    own, plan = trial.user_attrs, place.experiment.plan(trial.params)
    if place.experiment.wrapped and not plan.test:  # all is known, and a rerun could take days
        return {"system": {"dev": own[DEV], "test": None, "model": own[DETAILS]["model"]}}
    task, ledger = place.task(trial.number, trial.params, True), Ledger()
    while True:
        with activity(f"Scoring trial {trial.number} on test", ledger), Worker(task) as worker:
            while not isinstance(message := worker.receive(1.0), dict | Failure):
                if isinstance(message, Event) and ledger.add(message) and message.kind == "done":
                    place.experiment.store.use(message)
        if isinstance(message, dict):
            break
        if message.kind != "preempted":
            said = f"Scoring trial {trial.number} on test failed: {message.reason}"
            raise Outcome.of(message, {}).fatal or StudyError(f"{said}\n{last_lines(task.log)}")
    # Dev's stages are all cached by now; the trial knows which it computed.
    stages = own.get(STAGES, [])
    message["system"]["stages"] = stages + ledger.summary()[len(stages) :]
    return message
