"""What the tuner keeps in an Optuna study, in every stored format.

Optuna Dashboard prints user attributes, so those are short. The rest are system attributes.
Formats before 4 kept a trial's whole record in its user attributes.
"""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, Trial

from optuna_asr import private_api
from optuna_asr.errors import InputError
from optuna_asr.flow import Value
from optuna_asr.search.cost import COST
from optuna_asr.search.history import fixed_params
from optuna_asr.tuner.results import Evaluation, SplitScore, StageTime
from optuna_asr.tuner.spec.options import Unit
from optuna_asr.tuner.study.definition import FORMAT, Definition

# User attributes of the study
DEFINITION = "definition"
_SECONDS = "seconds"
_FIRST_COUNTED_FAILURE = "forgiven"
_MLFLOW_RUNS = "mlflow_runs"
# System attributes of the study
_ABOUT = "optuna_asr:about"
_REVISIONS = "optuna_asr:revisions"
_FINALS = "optuna_asr:scored"
_UNIT = "optuna_asr:unit"
_MLFLOW_CLAIM = "optuna_asr:mlflow_claim:"  # and the id of the study's run

# User attributes of a trial
REASON = "reason"
INTERRUPTED = "interrupted"
OUTDATED = "outdated"
RETRY_OF = "retry_of"
REPLACED_BY = "replaced_by"
TEST_WER = "test_wer"
# System attributes of a trial
_ORIGIN = "optuna_asr:origin"
_RECORD = "optuna_asr:record"


@dataclass(frozen=True)
class About:
    """How the study was last run.

    Attributes:
        id: Stays the same when the database is moved. Formats before 4 have none.
        corpus: The corpus's name.
        wrapped: The recipe is made of commands.
        opened: When, in seconds since the epoch.
        rebuild: The command that, given values by ``--set``, builds one of its systems.
        cache: Where the cache is, as :meth:`StoredStudy.portable` writes it.
        mlflow: MLflow's SQLite file, written so, or its URI without any password.
    """

    id: str | None = None
    corpus: str | None = None
    wrapped: bool = False
    opened: float = 0.0
    rebuild: list[str] | None = None
    cache: str | None = None
    mlflow: str | None = None


@dataclass(frozen=True)
class Origin:
    """The ``revision`` under which a trial ran, and the ``key`` of its dev WER if it had a plan."""

    revision: int = 0
    key: str | None = None


@dataclass(frozen=True)
class TrialRecord:
    """How a trial went.

    Attributes:
        evaluation: Its result, if it is complete.
        stages: The stages that it finished.
        trial_limit: The limit on its cost.
        killed: A signal from outside ended it.
        last_lines: The end of its log, if it failed.
    """

    evaluation: Evaluation | None = None
    stages: list[StageTime] = field(default_factory=list)
    trial_limit: float | None = None
    killed: bool = False
    last_lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Final:
    """The start's or the winner's evaluation on test. ``key`` stands for all that it is made of."""

    evaluation: Evaluation
    stages: list[StageTime]
    key: str | None
    exported: bool = False


def is_outdated(trial: FrozenTrial) -> bool:
    return bool(trial.user_attrs.get(OUTDATED))


def is_interrupted(trial: FrozenTrial) -> bool:
    return bool(trial.user_attrs.get(INTERRUPTED))


def origin_of(trial: FrozenTrial) -> Origin:
    return Origin(**trial.system_attrs.get(_ORIGIN, {}))


def metrics_of(trial: FrozenTrial) -> dict[str, float]:
    return _stored_record(trial).get("details", {}).get("metrics", {})


def stages_of(trial: FrozenTrial) -> list[StageTime]:
    return [StageTime(**stage) for stage in _stored_record(trial).get("stages", ())]


def _stored_record(trial: FrozenTrial) -> Mapping[str, Any]:
    return trial.system_attrs.get(_RECORD, trial.user_attrs)


class StoredStudy:
    """An Optuna study, with typed access to what the tuner keeps in it.

    Paths below ``folder`` are stored relative to it, so that the whole can be moved.
    """

    def __init__(self, study: optuna.Study, folder: Path | None = None) -> None:
        self.study = study
        self.name = study.study_name
        self._folder = folder

    def check_format(self) -> None:
        summary = self.study.user_attrs.get(DEFINITION)
        if not isinstance(summary, dict):
            raise InputError(f"Study {self.name!r} is none of optuna-asr's. Use another name.")
        if summary.get("format", 0) > FORMAT:
            raise InputError(f"Study {self.name!r} is of a later format. Upgrade optuna-asr.")

    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def portable(self, path: Path) -> str:
        path = path.resolve()
        if self._folder and path.is_relative_to(self._folder):
            path = path.relative_to(self._folder)
        return str(path)

    def path(self, portable: str) -> Path:
        return (self._folder or Path()) / portable

    # Definitions

    @functools.cached_property
    def revisions(self) -> list[Definition]:
        """Every definition that the study had when this was first read, the latest last."""
        if stored := self._system_attr(_REVISIONS):
            return [Definition(**revision) for revision in stored]
        summary = self.study.user_attrs.get(DEFINITION)
        if summary is None:
            return []
        trials = self.trials()
        start = fixed_params(trials[0]) if trials else {}
        return [Definition.from_summary(summary, start)]

    @property
    def definition(self) -> Definition:
        return self.revisions[-1]

    def save_revisions(self) -> None:
        """Store ``revisions`` after adding to it. The caller holds the database's lock."""
        self._set_system_attr(_REVISIONS, [asdict(revision) for revision in self.revisions])
        self.study.set_user_attr(DEFINITION, self.definition.summary())

    def is_superseded(self) -> bool:
        """Say whether another tuner has added a revision since ``revisions`` was read."""
        return len(self._system_attr(_REVISIONS) or ()) > len(self.revisions)

    def definition_of(self, trial: FrozenTrial) -> Definition:
        return self.revisions[min(origin_of(trial).revision, len(self.revisions) - 1)]

    def is_of_latest_revision(self, trial: FrozenTrial) -> bool:
        return origin_of(trial).revision == len(self.revisions) - 1

    def point_of(self, trial: FrozenTrial) -> dict[str, Value]:
        """Return a trial's values for today's searched parameters. A new one has its start."""
        params = self.params_of(trial)
        return {name: params.get(name, start) for name, start in self.definition.start.items()}

    def params_of(self, trial: FrozenTrial) -> dict[str, Value]:
        """Return a trial's parameters, with those that were fixed when it ran."""
        definition = self.definition_of(trial)
        values = definition.fixed | fixed_params(trial)
        return {name: values[name] for name in [*definition.parameters, *values] if name in values}

    # The study's other attributes

    @property
    def about(self) -> About:
        return About(**self._system_attr(_ABOUT) or self.study.user_attrs.get("about", {}))

    @about.setter
    def about(self, about: About) -> None:
        self._set_system_attr(_ABOUT, asdict(about))

    @property
    def seconds(self) -> float:
        """The wall time that has been spent of ``--budget``."""
        return self.study.user_attrs.get(_SECONDS, 0.0)

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self.study.set_user_attr(_SECONDS, seconds)

    @property
    def first_counted_failure(self) -> int:
        """The number of the first trial whose failure counts towards ``--trials``."""
        return self.study.user_attrs.get(_FIRST_COUNTED_FAILURE, 0)

    @first_counted_failure.setter
    def first_counted_failure(self, number: int) -> None:
        self.study.set_user_attr(_FIRST_COUNTED_FAILURE, number)

    @property
    def unit(self) -> Unit | None:
        """How a command's WER is read if it does not say, once that has been decided."""
        return self._system_attr(_UNIT)

    @unit.setter
    def unit(self, unit: Unit | None) -> None:
        self._set_system_attr(_UNIT, unit)

    @property
    def mlflow_runs(self) -> dict[str, int]:
        """For the study's run in each MLflow store, how many trials are known to be there."""
        attrs = self.study.user_attrs
        of_format_1 = {attrs["mlflow_run"]: 0} if "mlflow_run" in attrs else {}
        return of_format_1 | attrs.get(_MLFLOW_RUNS, {})

    def set_mlflow_run(self, run_id: str, logged_trials: int) -> None:
        """The caller holds the database's lock."""
        self.study.set_user_attr(_MLFLOW_RUNS, self.mlflow_runs | {run_id: logged_trials})

    def mlflow_claim(self, run_id: str) -> str:
        """Return the token of the tuner that is logging missed trials under this run, if any."""
        return self._system_attr(_MLFLOW_CLAIM + run_id) or ""

    def set_mlflow_claim(self, run_id: str, token: str) -> None:
        """The caller holds the database's lock."""
        self._set_system_attr(_MLFLOW_CLAIM + run_id, token)

    @property
    def finals(self) -> dict[int, Final]:
        """The evaluations on test, by trial number."""
        finals = {}
        for number, stored in (self._system_attr(_FINALS) or {}).items():
            system = stored["system"]
            finals[int(number)] = Final(
                evaluation=self._evaluation(system, stored.get("details", {})),
                stages=[StageTime(**stage) for stage in system.get("stages", ())],
                key=stored.get("key"),
                exported=stored.get("exported", False),
            )
        return finals

    @finals.setter
    def finals(self, finals: dict[int, Final]) -> None:
        stored = {}
        for number, final in finals.items():
            system, details = self._stored_evaluation(final.evaluation)
            system["stages"] = [asdict(stage) for stage in final.stages]
            stored[str(number)] = {
                "system": system,
                "details": details,
                "key": final.key,
                "exported": final.exported,
            }
        self._set_system_attr(_FINALS, stored)

    # Trials

    def set_origin(self, trial: Trial, key: str | None) -> None:
        origin = Origin(revision=len(self.revisions) - 1, key=key)
        private_api.set_trial_system_attr(self.study, trial, _ORIGIN, asdict(origin))

    def record_of(self, trial: FrozenTrial) -> TrialRecord:
        stored = _stored_record(trial)
        evaluation = None
        if "dev" in stored:
            evaluation = self._evaluation(stored, stored.get("details", {}))
        return TrialRecord(
            evaluation=evaluation,
            stages=stages_of(trial),
            trial_limit=stored.get("trial_limit"),
            killed=stored.get("killed", False),
            last_lines=stored.get("last_lines", []),
        )

    def set_record(self, trial: Trial, record: TrialRecord) -> None:
        private_api.set_trial_system_attr(self.study, trial, _RECORD, self._record_json(record))

    def add_repeat(self, trial: FrozenTrial, record: TrialRecord) -> FrozenTrial:
        """Add a complete trial at an earlier one's point. The caller holds the database's lock."""
        assert record.evaluation
        repeat = optuna.create_trial(
            params=trial.params,
            distributions=trial.distributions,
            value=record.evaluation.dev.wer,
            user_attrs={COST: sum(stage.seconds for stage in record.stages)},
            system_attrs={_ORIGIN: asdict(origin_of(trial)), _RECORD: self._record_json(record)},
        )
        self.study.add_trial(repeat)
        return self.trials()[-1]

    def _record_json(self, record: TrialRecord) -> dict[str, Any]:
        stored: dict[str, Any] = {
            "stages": [asdict(stage) for stage in record.stages],
            "trial_limit": record.trial_limit,
            "killed": record.killed,
            "last_lines": record.last_lines,
        }
        if record.evaluation:
            system, details = self._stored_evaluation(record.evaluation)
            stored |= system | {"details": details}
        return stored

    def _evaluation(self, system: Mapping[str, Any], details: Mapping[str, Any]) -> Evaluation:
        def score(split: str) -> SplitScore | None:
            return SplitScore.from_json(system[split]) if system.get(split) else None

        model = system.get("model") or details.get("model")
        acoustic_model = system.get("acoustic_model")
        baseline = system.get("baseline")
        return Evaluation(
            dev=SplitScore.from_json(system["dev"]),
            metrics=details.get("metrics", {}),
            mistakes=details.get("mistakes", {}),
            test=score("test"),
            test_alone=score("test_alone"),
            test_errors=details.get("utterances", []),
            folders=details.get("folders", []),
            model=self.path(model) if model else None,
            acoustic_model=self.path(acoustic_model) if acoustic_model else None,
            baseline=self._evaluation(baseline, details["baseline"]) if baseline else None,
            baseline_wins=system.get("baseline_wins", False),
        )

    def _stored_evaluation(self, evaluation: Evaluation) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the two parts that :meth:`_evaluation` reads."""
        scores = {
            "dev": evaluation.dev,
            "test": evaluation.test,
            "test_alone": evaluation.test_alone,
        }
        paths = {"model": evaluation.model, "acoustic_model": evaluation.acoustic_model}
        system: dict[str, Any] = {name: score.as_json() for name, score in scores.items() if score}
        system |= {name: self.portable(path) for name, path in paths.items() if path}
        details = {
            "metrics": evaluation.metrics,
            "mistakes": evaluation.mistakes,
            "utterances": evaluation.test_errors,
            "folders": evaluation.folders,
        }
        if evaluation.baseline:
            system["baseline"], details["baseline"] = self._stored_evaluation(evaluation.baseline)
            system["baseline_wins"] = evaluation.baseline_wins
        return system, details

    def _system_attr(self, key: str) -> Any:
        return private_api.study_system_attr(self.study, key)

    def _set_system_attr(self, key: str, value: Any) -> None:
        private_api.set_study_system_attr(self.study, key, value)
