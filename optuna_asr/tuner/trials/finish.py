"""The end of a study: its start and its best trial are scored on test, and the best is exported."""

import math
from collections.abc import Callable
from dataclasses import replace

from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import StudyError
from optuna_asr.flow import Plan
from optuna_asr.private_api import Amendment, amend
from optuna_asr.terminal import percent
from optuna_asr.tuner import export
from optuna_asr.tuner.results import Evaluation, StudyResult
from optuna_asr.tuner.study import standings
from optuna_asr.tuner.study.records import TEST_WER, Final, TrialRecord, stages_of
from optuna_asr.tuner.trials.ahead import scoring_ahead
from optuna_asr.tuner.trials.context import StudyContext, export_folder
from optuna_asr.tuner.trials.logs import quoted_end
from optuna_asr.tuner.trials.progress import activity
from optuna_asr.tuner.trials.scheduler import SUPERSEDED
from optuna_asr.tuner.trials.stage_times import StageTimes
from optuna_asr.tuner.workers.task import Failure, Task

_MAX_ATTEMPTS = 10  # if the scoring is pre-empted


class _NotRepeatedError(Exception):
    """A trial's model was lost, and building it again has given another dev WER."""

    def __init__(self, trial: FrozenTrial, record: TrialRecord) -> None:
        self.trial = trial
        self.record = record


def finish(context: StudyContext) -> StudyResult:
    while True:
        try:
            return _finish(context)
        except _NotRepeatedError as error:
            _record_repeat(context, error.trial, error.record)


def _finish(context: StudyContext) -> StudyResult:
    stored = context.stored
    with context.database.lock():
        if stored.is_superseded():
            raise StudyError(SUPERSEDED)
        trials = stored.trials()
        context.reviewer.review(trials)
    best = standings.best_trial(trials)
    if best is None:
        raise StudyError(_why_no_winner(context, trials))
    experiment = context.experiment
    experiment.recipe.check_inputs(experiment.plan(context.stored.point_of(best)))

    start = standings.start_trial(stored, trials)
    if start and start.state != TrialState.COMPLETE:
        start = None
    with scoring_ahead(context, best, start):
        _save(context, best, _winner(context, best))
        if start and start.number not in stored.finals:
            _save(context, start, _final(context, start, needs_model=False))
    return standings.result_of(stored)


def _save(context: StudyContext, trial: FrozenTrial, final: Final) -> None:
    with context.database.lock():
        context.stored.finals = context.stored.finals | {trial.number: final}
        if test := final.evaluation.test:
            amend(context.database.storage, [Amendment(trial, {TEST_WER: test.wer})])
        context.pin_start_and_best()


def _record_repeat(context: StudyContext, trial: FrozenTrial, record: TrialRecord) -> None:
    """The new model competes with its own score, as a trial of its own."""
    with context.database.lock():
        repeat = context.stored.add_repeat(trial, record)
        context.reviewer.replace(trial, repeat)
    context.terminal.say(
        f"Trial {trial.number} was no longer in the cache. Built again as trial {repeat.number}, "
        f"it has a dev WER of {percent(repeat.values[0])}, where it had "
        f"{percent(trial.values[0])}. The winner is chosen anew."
    )


def _why_no_winner(context: StudyContext, trials: list[FrozenTrial]) -> str:
    complete = standings.complete(trials)
    message = "No trial kept within --at-most." if complete else "No trial completed."
    finished = [trial for trial in trials if trial.state.is_finished()]
    for trial in (complete or finished)[-1:]:
        reason = standings.reason_of(context.stored, trial)
        message += f" Trial {trial.number}: {reason}" if reason else ""
    if context.spec.budget and context.stored.seconds >= context.spec.budget:
        message += " With a larger --budget, the same command goes on."
    return message


def _winner(context: StudyContext, trial: FrozenTrial) -> Final:
    """Score the best trial and export its model, unless both have been done."""
    target = export_folder(context.spec, context.stored.name).resolve()
    earlier = context.stored.finals.get(trial.number)
    if earlier and earlier.key and earlier.exported and earlier.evaluation.model:
        # A rebuild could take days, so a copy that is still whole is used.
        source = export.locate(earlier.evaluation.model, earlier.key)
        if source == target:
            return replace(earlier, evaluation=replace(earlier.evaluation, model=target))
        if source and not source.is_relative_to(target):
            model = export.export(source, target, earlier.key)
            return replace(earlier, evaluation=replace(earlier.evaluation, model=model))

    final = _final(context, trial, needs_model=True)
    assert final.key
    if final.evaluation.model is None:
        if context.spec.export or context.experiment.start_plan().model:
            context.terminal.say(export.NO_MODEL)
        return final
    model = export.export(final.evaluation.model, target, final.key)
    return replace(final, evaluation=replace(final.evaluation, model=model), exported=True)


def _final(context: StudyContext, trial: FrozenTrial, needs_model: bool) -> Final:
    experiment = context.experiment
    params = context.stored.point_of(trial)
    plan = experiment.plan(params)
    key = experiment.final_key(plan)
    recorded = context.stored.record_of(trial).evaluation
    assert recorded
    if _is_all_known(context, plan, recorded, needs_model):
        return Final(recorded, stages_of(trial), key)

    stages = stages_of(trial)
    times = StageTimes()
    task = context.task(trial.number, params, plan, purpose="winner" if needs_model else "start")
    evaluation = _evaluate(context, task, f"Scoring trial {trial.number} on test", times)
    evaluation = context.in_percent(evaluation)
    if not math.isclose(evaluation.dev.wer, recorded.dev.wer):
        on_dev = Evaluation(
            evaluation.dev, evaluation.metrics, evaluation.mistakes, folders=evaluation.folders
        )
        raise _NotRepeatedError(trial, TrialRecord(on_dev, times.finished()[: len(stages)]))
    # Dev's stages are all cached by now. The trial knows which it computed.
    return Final(evaluation, stages + times.finished()[len(stages) :], key)


def _is_all_known(
    context: StudyContext, plan: Plan, recorded: Evaluation, needs_model: bool
) -> bool:
    """Say whether the trial's own evaluation is final, so that no worker or job is needed."""
    if plan.test or plan.recognizer:
        return False
    if not needs_model or plan.model is None:
        return True
    store = context.experiment.store
    is_cached = all(store.use(job) and store.holds(job) for job in plan.lineage())
    return is_cached and recorded.model is not None and recorded.model.is_dir()


def _evaluate(context: StudyContext, task: Task, title: str, times: StageTimes) -> Evaluation:
    attempts = 0
    while True:
        attempts += 1
        with activity(title, times, context.terminal) as refresh:
            ending = _run_worker(context, task, times, refresh)
        if isinstance(ending, Evaluation):
            return ending
        if ending.kind != "preempted" or attempts == _MAX_ATTEMPTS:
            message = f"{title} failed: {ending.reason}\n{quoted_end(task.log)}"
            raise ending.fatal or StudyError(message)


def _run_worker(
    context: StudyContext, task: Task, times: StageTimes, refresh: Callable[[], None]
) -> Evaluation | Failure:
    with context.start_worker(task) as worker:
        while True:
            message = worker.receive(timeout=1.0)
            if isinstance(message, Evaluation | Failure):
                return message
            if message and times.add(message) and message.kind == "done":
                context.experiment.store.use(message)  # until it is pinned
            refresh()
