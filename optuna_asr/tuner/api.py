"""Running a study: ``optuna_asr.tune`` in Python, and ``optuna-asr tune`` in a shell."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError
from optuna_asr.flow import edits
from optuna_asr.flow.code import forget_user_code
from optuna_asr.processes import thread_limits
from optuna_asr.terminal import Terminal, plural
from optuna_asr.tuner import export
from optuna_asr.tuner.changes import restarting
from optuna_asr.tuner.experiment import Experiment, find_recipe
from optuna_asr.tuner.results import StudyResult
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.spec.study_file import read_spec
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.opening import OpenStudy, open_study
from optuna_asr.tuner.study.tuners import working_on
from optuna_asr.tuner.tracking.tracker import new_tracker
from optuna_asr.tuner.trials.context import StudyContext, export_folder
from optuna_asr.tuner.trials.finish import finish
from optuna_asr.tuner.trials.scheduler import Scheduler
from optuna_asr.tuner.workers.process import ForkServer


def tune(
    recipe: str | os.PathLike[str] | Callable[..., Any] | None = None, **options: Any
) -> StudyResult:
    """Search a recipe's parameters on dev, score the start and the best on test, and export.

    The same call resumes the study. Trials run in processes of their own, and the caller's signal
    handlers, environment and loggers are left as they are.

    Args:
        recipe: A recipe's name, ``FILE.py:FUNCTION``, a study file, or a function. Leave it out to
            tune a ``command``.
        **options: Every option of ``optuna-asr tune``, with ``_`` for ``-``, and ``from_`` for
            ``--from``. ``set``, ``start`` and ``at_most`` are dicts. ``space`` is a dict of Optuna
            distributions, of lists of choices, or of texts such as ``"1:9:log"``. ``sampler`` and
            ``pruner`` take any of Optuna's. ``command`` is a list of words.

    Returns:
        The Optuna ``study``, and the systems ``start``, ``best`` and ``final``.

    Raises:
        InputError: An option or an input is wrong.
        StudyError: The study gave no result.

    Example:
        >>> result = tune("rm-ml", corpus="clips.csv", trials=20)  # doctest: +SKIP
        >>> result.best.test.wer, result.final.model  # doctest: +SKIP
    """
    if "from_" in options:
        options["from"] = options.pop("from_")
    spec = read_spec({"recipe": recipe, **options})
    forget_user_code()  # it may have been edited since the last call
    return run_study(spec)


def run_study(spec: StudySpec) -> StudyResult:
    terminal = Terminal(spec.quiet)
    return restarting(lambda restarted: _run_study(spec, terminal, restarted), terminal)


def _run_study(spec: StudySpec, terminal: Terminal, restarted: bool) -> StudyResult:
    if spec.export:
        export.check_target(spec.export)
    recipe = find_recipe(spec)
    if spec.launcher:  # a job imports for itself, and knows its own share of the cores
        server = ForkServer(modules=[], env={})
    else:
        server = ForkServer(recipe.preload, thread_limits(spec.workers, spec.commands is None))
    with server, contextlib.closing(new_tracker(warn=terminal.say)) as tracker:
        experiment = Experiment.open(spec, recipe)
        if not experiment.space:
            raise InputError(
                "No parameter is left to search. Add --space, or use `optuna-asr run`."
            )
        start = experiment.start_plan()  # so that a missing input is found before a store is made
        if callable(spec.recipe):
            edits.check_constants()
        database = StudyDatabase(spec.storage)
        with database.plain_errors():
            opened = open_study(spec, experiment, database)
            if restarted:
                _stop_if_results_are_lost(opened)
            else:
                opened.announce(spec, terminal)
            if start.model or start.recognizer:
                _check_export(spec, export_folder(spec, opened.stored.name))
            stored = opened.stored
            with working_on(stored.study) as tuner, tracker.tracking(stored, database, tuner):
                context = StudyContext(spec, opened, database, tuner, server, tracker, terminal)
                Scheduler(context).run()
                return finish(context)


def _check_export(spec: StudySpec, target: Path) -> None:
    export.check_target(target)
    commands = spec.commands
    if commands and (name := commands.input_holding(target)):
        raise InputError(
            f"The model would go to {target}, within the input {name}, and so outdate every trial. "
            "Name another folder with --export."
        )


def _stop_if_results_are_lost(opened: OpenStudy) -> None:
    """An edit in mid-study must not make it spend all its trials again without being asked to."""
    if lost := [trial for trial in opened.lost if trial.value is not None]:
        what = "; ".join(opened.changes) or "an input has changed"
        raise InputError(
            f"While the study ran, {what}. That outdates {plural(len(lost), 'result')}. "
            "Undo the change to get them back, or keep it. The same command then goes on."
        )
