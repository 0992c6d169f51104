"""The one description of a study, for the command line, study files and Python."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from optuna_asr import defaults
from optuna_asr.corpus_options import SPLIT_VERSION, CorpusOptions, Speakers
from optuna_asr.errors import InputError, check_device_name, unknown
from optuna_asr.tuner.spec import values
from optuna_asr.tuner.spec.parameters import Overrides
from optuna_asr.tuner.spec.ranges import Range, parse_range, value_text
from optuna_asr.validation import TEXT, OptionalText, Switch, Text, validated
from optuna_asr.wrapped.stages import Commands

SAMPLERS = ("gp-ei", "cma-es", "plain-cma-es", "tpe", "random")
BACKENDS = ("builtin", "k2")
Unit = Literal["percent", "fraction"]
_DEFAULT_TRIALS = 10
_FORMS = {
    "set": "NAME=VALUE",
    "space": "NAME=LOW:HIGH[:log] or NAME=A,B,C",
    "start": "NAME=VALUE",
    "at_most": "NAME=NUMBER, such as rtf=0.05",
}
TABLES = tuple(_FORMS)
_COMMAND_OPTIONS = ("metric", "metric_file", "input")


def _whole(low: int, high: int) -> Any:
    description = f"a whole number from {low} to {high}"
    return Field(strict=True, ge=low, le=high, description=description)


def _path_as_text(given: Any) -> Any:
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _as_list(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [str(item) for item in given]
    return [_path_as_text(given)]


PathText = Annotated[Text, BeforeValidator(_path_as_text)]
OptionalPath = Annotated[Path | None, Field(description="a path in quotes")]
Texts = Annotated[list[Text], BeforeValidator(_as_list), Field(description="a list of texts")]


class StudySpec(BaseModel):
    """Every option of ``optuna-asr tune``, checked. Build one with :meth:`of`.

    The manual's reference explains each option. Times are in seconds, and sizes in bytes.
    ``trials`` and ``budget`` are totals over all runs of a study.
    """

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, hide_input_in_errors=True)

    # What to tune
    recipe: Text | Callable[..., Any] | Commands = Field(
        defaults.RECIPE, description="a recipe's name, FILE.py:FUNCTION, a study file or a function"
    )
    fixed: dict[str, str] = Field({}, alias="set")
    space: dict[str, Range] = {}
    start: dict[str, str] = {}
    seed: Annotated[int, _whole(0, 2**32 - 1)] = 0

    # A wrapped command, in place of a recipe
    command: Annotated[list[str], BeforeValidator(_as_list)] = []
    metric: OptionalText = None
    metric_file: OptionalText = None
    metric_unit: Unit | None = Field(None, description="'percent' or 'fraction'")
    inputs: Texts = Field([], alias="input")

    # The corpus
    corpus: PathText = defaults.CORPUS
    lexicon: OptionalPath = None
    lm: OptionalPath = None
    lm_text: OptionalPath = None
    dev_speakers: OptionalPath = None
    test_speakers: OptionalPath = None
    rirs: OptionalPath = None
    keep_punctuation: Switch = False
    allow_commands: Switch = False
    speakers: Speakers | None = Field(None, description="'file' or 'corpus'")
    split_version: Annotated[int, _whole(1, SPLIT_VERSION)] = SPLIT_VERSION
    model: Annotated[OptionalText, BeforeValidator(_path_as_text)] = None
    language: OptionalText = None

    # The search
    sampler: str | BaseSampler = Field(defaults.SAMPLER, description="a name or an Optuna sampler")
    pruner: BasePruner | None = Field(None, description="an Optuna pruner")
    trials: Annotated[int | None, _whole(1, 10**9)] = None
    budget: float | None = None
    trial_limit: float | None = None
    at_most: dict[str, float] = {}
    from_studies: Texts = Field([], alias="from")

    # Where it runs, and where its results go
    workers: Annotated[int, _whole(1, 1024)] = 1
    device: Text = "cpu"
    backend: Text = "builtin"
    launcher: list[str] = []
    study: OptionalText = None
    storage: PathText = Field(default_factory=defaults.storage, repr=False)
    cache: Path = Field(default_factory=defaults.cache, description=TEXT.description)
    cache_limit: float | None = None
    export: OptionalPath = None
    quiet: Switch = False

    @classmethod
    def of(cls, options: Mapping[str, Any], noun: str = "option") -> Self:
        """Check options, by the names that a study file gives them. None stands for the default."""
        given = with_tables(options)
        if "command" in given and ("recipe" in given or not given["command"]):
            raise InputError("Give either a RECIPE, or -- and the command to tune.")
        for name in _COMMAND_OPTIONS:
            if name in given and "command" not in given:
                raise InputError(f"{option_name(name)} is for a command, which comes after --.")
        return validated(cls, given, noun)

    @field_validator("recipe", mode="before")
    @classmethod
    def _read_recipe(cls, given: Any) -> Any:
        return _path_as_text(given)

    @field_validator("fixed", "start", mode="before")
    @classmethod
    def _read_values(cls, given: dict[str, Any]) -> dict[str, str]:
        return {name: value_text(name, value) for name, value in given.items()}

    @field_validator("space", mode="before")
    @classmethod
    def _read_ranges(cls, given: dict[str, Any]) -> dict[str, Range]:
        return {name: parse_range(name, value) for name, value in given.items()}

    @field_validator("at_most", mode="before")
    @classmethod
    def _read_limits(cls, given: dict[str, Any]) -> dict[str, float]:
        return {name: values.parse_limit(name, value) for name, value in given.items()}

    @field_validator("budget", "trial_limit", mode="before")
    @classmethod
    def _read_time(cls, given: Any, field: Any) -> float:
        return values.parse_duration(option_name(field.field_name), given)

    @field_validator("cache_limit", mode="before")
    @classmethod
    def _read_size(cls, given: Any) -> float:
        return values.parse_size("--cache-limit", given)

    @field_validator("launcher", mode="before")
    @classmethod
    def _read_launcher(cls, given: Any) -> list[str]:
        return values.parse_launcher(given)

    @field_validator("sampler")
    @classmethod
    def _check_sampler(cls, given: str | BaseSampler) -> str | BaseSampler:
        if isinstance(given, str) and given not in SAMPLERS:
            raise unknown("sampler", given, SAMPLERS)
        return given

    @field_validator("backend")
    @classmethod
    def _check_backend(cls, given: str) -> str:
        if given not in BACKENDS:
            raise unknown("backend", given, BACKENDS)
        return given

    @field_validator("device")
    @classmethod
    def _check_device(cls, given: str) -> str:
        check_device_name(given)
        return given

    @property
    def commands(self) -> Commands | None:
        """The wrapped commands, if it tunes those."""
        if self.command:
            return Commands.of_line(
                self.command,
                metric=self.metric,
                metric_file=self.metric_file,
                inputs=self.inputs,
            )
        return self.recipe if isinstance(self.recipe, Commands) else None

    @property
    def corpus_options(self) -> CorpusOptions:
        names = [field.name for field in dataclasses.fields(CorpusOptions)]
        return CorpusOptions(**{name: getattr(self, name) for name in names})

    @property
    def overrides(self) -> Overrides:
        return Overrides(fixed=self.fixed, space=self.space, start=self.start)

    @property
    def max_trials(self) -> int | None:
        if self.trials is None and self.budget is None:
            return _DEFAULT_TRIALS
        return self.trials


def with_tables(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the options that are None, and make a dict of each that names parameters or metrics."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, form in _FORMS.items():
        given[name] = values.parse_pairs(option_name(name), given.get(name, {}), form)
    for name, entry in given["space"].items():
        if isinstance(entry, dict) and "start" in entry:
            given["start"].setdefault(name, entry["start"])
    return given


def option_name(key: str) -> str:
    """Return the command line's spelling of a study file's key."""
    return "--" + key.replace("_", "-")
