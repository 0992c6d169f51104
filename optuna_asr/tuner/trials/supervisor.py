"""Supervising one trial: its worker's events go to the pruner, Optuna and MLflow."""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import replace

import optuna
from optuna.trial import FrozenTrial, TrialState

from optuna_asr import private_api
from optuna_asr.errors import InputError
from optuna_asr.flow import Event, Plan
from optuna_asr.search import prune_reason, record_cost, record_stages
from optuna_asr.search.cost import COST
from optuna_asr.tuner import units
from optuna_asr.tuner.results import Evaluation, over_limits
from optuna_asr.tuner.spec.options import Unit
from optuna_asr.tuner.study.records import INTERRUPTED, REASON, TrialRecord
from optuna_asr.tuner.study.review import constraint_attrs, excesses
from optuna_asr.tuner.trials.context import StudyContext
from optuna_asr.tuner.trials.logs import last_lines
from optuna_asr.tuner.trials.outcome import Outcome
from optuna_asr.tuner.trials.stage_times import StageTimes
from optuna_asr.tuner.workers.process import Worker
from optuna_asr.tuner.workers.task import Failure, Task
from optuna_asr.wrapped.results import UNSCALED_CURVE

_CURVE = "dev_wer"  # Optuna keeps one learning curve a trial
_POLL = 0.1  # seconds; how late a cut or an interruption can be
_SAVE_EVERY = 10.0  # seconds between writes to the stores
_JUDGE_EVERY = 1.0  # seconds between the pruner's verdicts


class Supervisor:
    """Runs one trial, and records how it ended.

    Args:
        slot: The number of the worker that runs it.
        should_prune: Asks the pruner about the trial.
        halt: Is asked often, and returns an outcome when the study must end at once.
    """

    def __init__(
        self,
        context: StudyContext,
        trial: optuna.Trial,
        slot: int,
        should_prune: Callable[[FrozenTrial], bool],
        halt: Callable[[], Outcome | None],
    ) -> None:
        self.times = StageTimes()
        self.log = context.log_of(trial.number)
        self.dependencies: dict[str, set[str]] = {}
        self._context = context
        self._trial = trial
        self._slot = slot
        self._should_prune = should_prune
        self._halt = halt
        self._plan: Plan | None = None
        self._task: Task | None = None
        self._curve_step = -1
        self._unscaled: list[Event] = []
        self._has_new_point = False
        self._last_saved = time.monotonic()
        self._last_judged = -math.inf

    def run(self) -> Outcome:
        """Run the trial until it ends or is stopped."""
        context = self._context
        trial = self._trial
        self.log.unlink(missing_ok=True)  # that of a deleted study of the same name
        try:
            self._plan = context.experiment.plan(trial.params)
        except Exception as error:  # the recipe refuses these values
            self.log.write_text("".join(traceback.format_exception(error)))
            failure = Failure.of(error)
            state = TrialState.PRUNED if failure.kind == "pruned" else TrialState.FAIL
            return Outcome(state, reason=failure.reason)
        context.stored.set_origin(trial, context.experiment.dev_key(self._plan))
        self._task = context.task(
            trial.number, trial.params, self._plan, purpose="trial", slot=self._slot
        )
        with context.start_worker(self._task) as worker:
            return self._watch(worker)

    def _watch(self, worker: Worker) -> Outcome:
        cpu_at_last_event: float | None = None
        while not (outcome := self._halt()):
            message = worker.receive(_POLL)
            if isinstance(message, Failure):
                return Outcome.of_failure(message)
            if isinstance(message, Evaluation):
                return self._completed(message)
            # Code that holds Python's lock sends no events, so its time is read from outside.
            unreported = 0.0
            if message is not None:
                self._take(message)
                cpu_at_last_event = None
            elif self.times.is_computing and self._context.spec.trial_limit:
                cpu = worker.cpu_seconds()
                cpu_at_last_event = cpu_at_last_event or cpu
                unreported = cpu - cpu_at_last_event
            if self._is_pruned(self.times.cost + unreported):
                return Outcome(TrialState.PRUNED, reason=prune_reason(self._trial))
        return outcome

    def _take(self, event: Event) -> None:
        stage = self.times.add(event)
        if event.kind == "done":
            assert self._task
            self._task.experiment.store.use(event)  # until it is known whether this is the best
            self._has_new_point = False
        if stage is None or event.kind != "step":
            return
        curves = {f"{stage.name}.{name}": value for name, value in event.metrics.items()}
        self._context.tracker.add_points(self._trial.number, curves, event.step)
        if _CURVE in event.metrics:
            self._report(event, event.metrics[_CURVE])
        elif UNSCALED_CURVE in event.metrics:
            self._unscaled.append(event)
            self._report_unscaled(self._context.unit)

    def _report(self, event: Event, wer: float) -> None:
        self._curve_step = max(event.step, self._curve_step + 1)  # a later stage continues it
        self._trial.report(wer, self._curve_step)
        # Cutting at a cached point, or at the last, would save nothing.
        self._has_new_point = not event.cached and event.step != event.steps

    def _report_unscaled(self, unit: Unit | None) -> None:
        """Report the points that may be fractions, as soon as the study's unit is known."""
        while unit and self._unscaled:
            event = self._unscaled.pop(0)
            self._report(event, event.metrics[UNSCALED_CURVE] * units.TO_PERCENT[unit])

    def _is_pruned(self, cost: float) -> bool:
        """Save the cost now and then, and ask the pruner when it has something new to judge."""
        spec = self._context.spec
        now = time.monotonic()
        least_total = cost + self.times.least_seconds_left
        is_over_limit = least_total > (spec.trial_limit or math.inf)
        is_due = now - self._last_judged > _JUDGE_EVERY
        if spec.pruner is None:
            must_judge = is_over_limit or (self._has_new_point and is_due)
        else:  # the user's sees every point. Without a curve, it may judge by cost or by time.
            must_judge = is_over_limit or self._has_new_point or (is_due and self._curve_step < 0)
        if not must_judge and now - self._last_saved < _SAVE_EVERY:
            return False
        record_cost(self._trial, cost, progress=cost / least_total if cost else None)
        self._context.tracker.flush_points(self._trial.number)
        self._last_saved = now
        if not must_judge:
            return False
        self._last_judged = now
        self._has_new_point = False
        return self._should_prune(private_api.stored_trial(self._trial.study, self._trial))

    def _completed(self, evaluation: Evaluation) -> Outcome:
        context = self._context
        evaluation = context.in_percent(evaluation)
        if self._unscaled:
            self._report_unscaled(context.unit)
        try:
            excesses(evaluation.metrics, context.spec.at_most)
        except InputError as error:
            return Outcome.of_interruption(str(error), fatal=error)
        outcome = Outcome.of_evaluation(evaluation)
        reason = outcome.reason or over_limits(evaluation.metrics, context.spec.at_most)
        return replace(outcome, reason=reason)

    def close(self, outcome: Outcome) -> FrozenTrial:
        """Record ``outcome`` in Optuna, and return the finished trial."""
        trial = self._trial
        context = self._context
        cost = self.times.cost
        if outcome.state == TrialState.PRUNED:
            cost = max(cost, trial.user_attrs.get(COST, 0.0))
        record_cost(trial, cost, cut=outcome.too_costly)
        self._record_cached_stages(whole=outcome.state == TrialState.COMPLETE)
        has_failed = outcome.state == TrialState.FAIL and not outcome.interrupted
        record = TrialRecord(
            evaluation=outcome.evaluation,
            stages=self.times.finished(),
            trial_limit=context.spec.trial_limit,
            killed=outcome.killed,
            last_lines=last_lines(self.log) if has_failed else [],
        )
        context.stored.set_record(trial, record)
        if outcome.reason:
            trial.set_user_attr(REASON, outcome.reason)
        if outcome.interrupted:
            trial.set_user_attr(INTERRUPTED, True)
        wer = None
        if outcome.evaluation:
            wer = outcome.evaluation.dev.wer
            constraints = excesses(outcome.evaluation.metrics, context.spec.at_most)
            for key, value in constraint_attrs(constraints).items():
                private_api.set_trial_system_attr(trial.study, trial, key, value)
        trial.study.tell(trial, wer, outcome.state)
        return private_api.stored_trial(trial.study, trial)

    def release(self) -> None:
        """Let the cache evict what the trial has used."""
        if self._task:
            self._task.experiment.store.release()

    def _record_cached_stages(self, whole: bool) -> None:
        """Tell the sampler which parameters each finished stage depends on."""
        done = {key: stage for key, stage in self.times.stages.items() if stage.is_done}
        if not done or not self._plan:
            return
        self.dependencies = self._context.experiment.dependencies(self._trial.params, self._plan)
        stages = [
            (self.dependencies[key], stage.latest.seconds)
            for key, stage in done.items()
            if key in self.dependencies
        ]
        record_stages(self._trial, stages, whole=whole)
