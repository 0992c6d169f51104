"""``optuna-asr run``: one system, built in this process."""

from dataclasses import replace

from optuna_asr.errors import StudyError
from optuna_asr.flow import Event
from optuna_asr.flow.eviction import CacheEvictor
from optuna_asr.processes import adopt_orphans
from optuna_asr.terminal import Terminal
from optuna_asr.tuner import export, units
from optuna_asr.tuner.changes import restarting
from optuna_asr.tuner.experiment import Experiment
from optuna_asr.tuner.results import RunResult, System
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.trials.progress import activity
from optuna_asr.tuner.trials.stage_times import StageTimes
from optuna_asr.wrapped.results import CommandError


def run(spec: StudySpec) -> RunResult:
    """Build the system with the start values, and score it on dev and test."""
    if spec.export:
        export.check_target(spec.export)
    adopt_orphans()
    terminal = Terminal(spec.quiet)
    return restarting(lambda restarted: _run(spec, terminal), terminal)


def _run(spec: StudySpec, terminal: Terminal) -> RunResult:
    experiment = Experiment.open(spec)
    plan = experiment.start_plan()
    if experiment.corpus:
        terminal.say(experiment.corpus.summary)
    times = StageTimes()
    # A command's own output shows its progress, and would tear a redrawn line.
    display = Terminal(quiet=True) if experiment.wrapped else terminal

    with activity(f"Running {experiment.recipe.name}", times, display) as refresh:

        def listen(event: Event) -> None:
            stage = times.add(event)
            if stage and event.kind == "done" and not event.cached:
                terminal.say(f"  {stage.name}: {event.seconds:.1f} s")
            refresh()

        try:
            evaluation = experiment.evaluate(plan, purpose="winner", emit=listen)
        except (FloatingPointError, MemoryError, CommandError) as error:
            reason = str(error) or "out of memory"
            raise StudyError(f"{times.current_name} failed: {reason}") from None

    evaluation, _ = units.settle(evaluation, spec.metric_unit, terminal)
    if spec.export and evaluation.model:
        model = export.export(evaluation.model, spec.export, experiment.final_key(plan))
        evaluation = replace(evaluation, model=model)
    elif spec.export:
        terminal.say(export.NO_MODEL)
    CacheEvictor(experiment.store, spec.cache_limit).added(0)
    system = System(experiment.start, stages=times.finished()).with_evaluation(evaluation)
    return RunResult(system, experiment.corpus_name, experiment.wrapped)
