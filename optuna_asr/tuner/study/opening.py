"""Creating a study, or going on with one whatever has changed since it last ran."""

import secrets
import time
from dataclasses import dataclass, replace

from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from optuna_asr import private_api
from optuna_asr.flow import Plan, Value
from optuna_asr.terminal import Terminal, plural
from optuna_asr.tuner.experiment import Experiment
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.spec.parameters import describe
from optuna_asr.tuner.study import catalogue, recovery
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.definition import Definition
from optuna_asr.tuner.study.guidance import Guidance
from optuna_asr.tuner.study.rebuild import rebuild_words
from optuna_asr.tuner.study.records import DEFINITION, StoredStudy, is_outdated
from optuna_asr.tuner.study.review import Reviewer
from optuna_asr.tuner.study.standings import competing, complete


@dataclass(frozen=True)
class OpenStudy:
    """A study, with every trial judged by today's experiment.

    Attributes:
        changes: How the study differs from when it last ran.
        lost: The trials that competed until now, and no longer do.
    """

    stored: StoredStudy
    experiment: Experiment
    reviewer: Reviewer
    guidance: Guidance
    changes: list[str]
    lost: list[FrozenTrial]

    def announce(self, spec: StudySpec, terminal: Terminal) -> None:
        """Say what is searched, and what has changed."""
        experiment = self.experiment
        if experiment.corpus:
            terminal.say(experiment.corpus.summary)
        sampler = spec.sampler if isinstance(spec.sampler, str) else type(spec.sampler).__name__
        parameters = self.stored.definition.parameters
        ranges = ", ".join(f"{name}={parameters[name]}" for name in experiment.space)
        terminal.say(f"Study {self.stored.name}: {sampler} over {ranges}")

        changes = self.changes
        if self.lost and not changes:
            changes = ["the code or the inputs of some trials have changed"]
        if changes:
            terminal.say("Since the study last ran:")
            for change in changes:
                terminal.say(f"  - {change}")
            trials = self.stored.trials()
            valid = len(competing(trials))
            outdated = sum(map(is_outdated, trials))
            terminal.say(f"Earlier trials: {valid} still valid, {outdated} outdated.")
            if outdated:
                terminal.say("Outdated trials cannot win, and do not count towards --trials.")
        if guides := self.guidance.guides:
            terminal.say(f"The search is guided by {plural(len(guides), 'earlier result')}.")
        elif spec.from_studies:
            terminal.say("--from has no effect: none of those results lies within these ranges.")


def open_study(spec: StudySpec, experiment: Experiment, database: StudyDatabase) -> OpenStudy:
    name = spec.study or _default_name(experiment)
    sources = [catalogue.find_study(database, other) for other in spec.from_studies]
    with database.lock():
        stored = _create_or_load(database, name)
        about = stored.about
        about = replace(
            about,
            id=about.id or secrets.token_hex(12),
            corpus=experiment.corpus_name,
            wrapped=experiment.wrapped,
            opened=time.time(),
            rebuild=rebuild_words(spec, experiment.recipe),
            cache=stored.portable(spec.cache),
        )
        assert about.id
        experiment = experiment.in_study(about.id)
        if experiment.wrapped and stored.revisions:
            experiment = _with_earlier_start(experiment, stored.definition.start, spec)
        definition = _definition(spec, experiment, experiment.start_plan())
        is_revised = [definition] != stored.revisions[-1:]
        changes = []
        if is_revised and stored.revisions:
            changes = definition.changes_since(stored.definition)
            _close_waiting(stored)
        if is_revised:
            stored.revisions.append(definition)

        reviewer = Reviewer(stored, database, experiment)
        trials = recovery.close_abandoned(stored)
        lost = reviewer.review(trials)
        reviewer.drop_stale_finals(trials)
        # Saved after the review, so that a kill leaves no outdated trial without its mark.
        stored.about = about
        if is_revised:
            stored.save_revisions()
        if lost and not competing(trials):
            stored.seconds = 0.0
        if stored.unit and not complete(trials):
            stored.unit = None
    guidance = Guidance(stored, experiment, [s for s in sources if s.name != name])
    return OpenStudy(stored, experiment, reviewer, guidance, changes, lost)


def _with_earlier_start(
    experiment: Experiment, earlier: dict[str, Value], spec: StudySpec
) -> Experiment:
    """A command starts in the middle of its ranges. A wider range must not move that start."""
    parameters = dict(experiment.parameters)
    for name, search in experiment.space.items():
        is_unnamed = name in earlier and name not in spec.start
        if is_unnamed and private_api.contains(search, earlier[name]):
            start = parameters[name].kind(earlier[name])
            parameters[name] = replace(parameters[name], start=start)
    return replace(experiment, parameters=parameters)


def _default_name(experiment: Experiment) -> str:
    parts = [experiment.recipe.name]
    if experiment.corpus:
        parts.append(experiment.corpus.name)
    if experiment.seed:
        parts.append(f"seed{experiment.seed}")
    return "-".join(parts)


def _create_or_load(database: StudyDatabase, name: str) -> StoredStudy:
    try:
        database.storage.get_study_id_from_name(name)
    except KeyError:
        database.storage.create_new_study([StudyDirection.MINIMIZE], name)
    stored = catalogue.load(database, name)
    if DEFINITION in stored.study.user_attrs or stored.trials():
        stored.check_format()
    else:
        # Optuna's own metric names would rename a column of `trials_dataframe`.
        private_api.set_study_system_attr(stored.study, "dashboard:objective_names", ["dev WER"])
    return stored


def _definition(spec: StudySpec, experiment: Experiment, start: Plan) -> Definition:
    settings = {"recipe": experiment.recipe.name, "seed": experiment.seed}
    if experiment.corpus:
        settings["corpus"] = experiment.corpus.key
        settings["--speakers"] = spec.speakers or ("corpus" if start.test_alone else "file")
        settings |= getattr(experiment.corpus, "settings", {})
    settings["--device"] = spec.device.partition(":")[0]
    settings["--backend"] = spec.backend
    if experiment.wrapped:
        settings["--metric-unit"] = spec.metric_unit or "unset"
    return Definition(
        settings=settings,
        parameters={name: describe(p) for name, p in experiment.parameters.items()},
        limits=spec.at_most,
        start={name: experiment.start[name] for name in experiment.space},
        sources=experiment.recipe.sources(start),
        start_key=experiment.dev_key(start),
    )


def _close_waiting(stored: StoredStudy) -> None:
    """Close the queued points of the revision before, which may lie outside today's ranges."""
    for trial in stored.trials():
        if trial.state == TrialState.WAITING:
            recovery.interrupt(stored, trial, "The study changed before it began.")
