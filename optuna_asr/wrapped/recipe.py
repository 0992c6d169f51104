"""Wrapped commands as a recipe, whose parameters are those that ``--space`` and ``--set`` name."""

import math
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from optuna_asr import archive
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError, unknown
from optuna_asr.flow import Job, Limits, Parameter, Plan, Store, Value, digest
from optuna_asr.wrapped.execute import OUT, Call, execute
from optuna_asr.wrapped.inputs import SCRIPTS, fingerprint
from optuna_asr.wrapped.stages import BUILT_IN, Stage, filled, placeholders


@dataclass(frozen=True)
class Commands:
    """Stages that run in ``folder``.

    What a command that is not ``staged`` reads is unknown, so no later tuner reuses its results.
    """

    name: str
    stages: list[Stage]
    folder: Path
    staged: bool

    @classmethod
    def line(cls, command: list[str], metric: str | None, metric_file: str | None) -> Self:
        stage = Stage(
            "run", command, metrics={"wer": metric} if metric else {}, metric_file=metric_file or ""
        )
        script = next((word for word in command[:3] if word.endswith(SCRIPTS[:4])), command[0])
        return cls(re.sub(r"[^\w.-]", "_", Path(script).stem), [stage], Path(), staged=False)


class CommandRecipe:
    """Has what :class:`optuna_asr.flow.Recipe` has. ``given`` is as ``assignments`` returns it."""

    preload = (__name__,)
    output = OUT

    def __init__(self, commands: Commands, given: Mapping[str, tuple[str, str]]) -> None:
        self.name, self._folder = commands.name, commands.folder.resolve()
        self.names, self._given = list(given), given
        self.stages = stages = commands.stages
        self._salt = "" if commands.staged else secrets.token_hex(12)
        self._fingerprints: dict[str, str] = {}
        scoring = [stage for stage in stages if not stage.test]
        self._test = next((stage for stage in stages if stage.test), None)
        if not scoring or len(stages) - len(scoring) > 1:
            raise InputError("A study needs a stage that scores dev, and at most one test stage.")
        self._dev = scoring[-1]
        self._check()

    def _check(self) -> None:
        known, needed = [*self.names, *BUILT_IN], {self._dev.name}
        for name in [*self.names, *(stage.name for stage in self.stages)]:
            if [*known, *(stage.name for stage in self.stages)].count(name) > 1:
                raise InputError(f"{name!r} names two things. These names are taken: {BUILT_IN}.")
        for stage in self.stages:
            for name in sorted(stage.uses - set(known)):
                error = unknown("placeholder", name, known)
                raise InputError(f"{error} Give it a --space, or write {{{{{name}}}}} for braces.")
            if late := {n for text in stage.inputs for n in placeholders(text)} - set(self.names):
                raise InputError(
                    f"The inputs of {stage.name} can name parameters, not {min(late)}."
                )
            known += [] if stage.test else [stage.name]
        for stage in reversed(self.stages):
            needed |= stage.uses if stage.name in needed else set()
        for name in self.names:
            if name not in needed and self._given[name][0] == "--space":
                raise InputError(f"No command that dev needs has {{{name}}}, so it has no effect.")
        used = needed.union(*(stage.uses for stage in self.stages))
        for name in sorted({*self.names, *(s.name for s in self.stages if not s.test)} - used):
            raise InputError(f"No command has {{{name}}}. A stage can also be named in `after`.")

    @property
    def definition(self) -> dict[str, Any]:
        return {
            f"stage {stage.name}": [stage.run, stage.metrics.get("wer"), stage.metric_file]
            for stage in self.stages
            if not stage.test
        }

    def open_corpus(self, options: CorpusOptions, store: Store) -> None:
        for name, value in asdict(options).items():
            if value != getattr(CorpusOptions(), name):
                raise InputError(f"--{name.replace('_', '-')} has no effect on a wrapped command.")

    def parameters(self, corpus: None) -> dict[str, Parameter]:
        return {name: _parameter(*given) for name, given in self._given.items()}

    def build(self, corpus: None, seed: int, params: Mapping[str, Value]) -> Plan:
        jobs: dict[str, Job[Any]] = {}
        for stage in self.stages:
            values = {n: str(x) for n, x in {**params, "seed": seed}.items() if n in stage.uses}
            earlier = {name: job for name, job in jobs.items() if name in stage.uses}
            inputs = {} if self._salt else self._inputs(stage, values)
            call = Call(stage, values, inputs, self._folder, stage in (self._dev, self._test))
            content = asdict(stage), values, inputs, earlier, call.scored, str(self._folder)
            key = digest(archive.VERSION, content, self._salt)
            jobs[stage.name] = Job(execute, {"call": call, **earlier}, key, stage.name)
        dev = jobs[self._dev.name]
        model = next((jobs[s.name] for s in self.stages if s.model), dev.lineage()[-2:][0])
        return Plan(dev, jobs[self._test.name] if self._test else None, model)

    def _inputs(self, stage: Stage, values: Mapping[str, Value]) -> dict[str, str]:
        """Fingerprint the declared inputs, the program, and arguments that name scripts."""
        words = [filled(word, values) for word in stage.run]
        words = [words[0], *(word.rpartition("=")[2] for word in words if word.endswith(SCRIPTS))]
        scripts = [word for word in words if len(word) < 250 and (self._folder / word).is_file()]
        names = dict.fromkeys([*(filled(pattern, values) for pattern in stage.inputs), *scripts])
        for name in names.keys() - self._fingerprints.keys():
            self._fingerprints[name] = fingerprint(name, self._folder)
        return {name: self._fingerprints[name] for name in names}


def _parameter(option: str, text: str) -> Parameter:
    """Tell a parameter's type from how it is written, and start it in the middle of its range."""
    ends = re.fullmatch(r"([-+.\d][^:,]*):([-+.\d\s][^:,]*)(:.*)?", text)
    if option == "--space" and ends:
        numbers = [ends[1], ends[2], *re.findall(r"=(.*)", ends[3] or "")]
        kind: type = int if all(re.fullmatch(r"\s*[-+]?\d+\s*", x) for x in numbers) else float
        try:
            low, high = float(ends[1]), float(ends[2])
            middle = math.sqrt(low * high) if "log" in (ends[3] or "").lower() else (low + high) / 2
            return Parameter(
                kind, round(middle) if kind is int else float(f"{middle:.6g}"), None, Limits()
            )
        except (ValueError, OverflowError):
            return Parameter(kind, 0, None, Limits())  # the range's own reader names the fault
    choices = [x.strip() for x in text.split(",")] if option == "--space" else [text]
    for kind in (int, float):
        # Only if the program would get back what the user typed: 007 and 1.10 are texts.
        if all(
            re.fullmatch(r"-?\d{1,15}(\.\d+)?", x)
            and ("." in x) == (kind is float)
            and str(kind(x)) == x
            for x in choices
        ):
            return Parameter(kind, kind(choices[0]), None, Limits())
    return Parameter(str, choices[0], None, Limits())
