"""Wrapped commands as a recipe, whose parameters are those that ``--space`` and ``--set`` name."""

import copy
import secrets
from collections.abc import Mapping
from dataclasses import asdict
from typing import Self

from optuna_asr import archive
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError, unknown
from optuna_asr.flow import Job, Parameter, Plan, Store, Value, digest
from optuna_asr.wrapped.configs import configs_in
from optuna_asr.wrapped.execute import OUT, Call, Output, execute, stamps_of
from optuna_asr.wrapped.stages import BUILT_IN, Commands, Stage, placeholders


class CommandRecipe:
    """A :class:`optuna_asr.flow.Recipe` whose jobs run commands.

    An input keeps the stamp that it had when a plan first named it. A stage that later finds it
    changed raises, so no result is ever stored under the key of other content.
    """

    output = OUT

    def __init__(self, commands: Commands, parameters: Mapping[str, Parameter]) -> None:
        self.name = commands.name
        self._commands = commands
        self._folder = commands.folder
        self._parameters = dict(parameters)
        self._stamps: dict[str, str] = {}
        self._scope = secrets.token_hex(12)
        self._configs = {
            stage.name: configs_in(stage.words, self._folder, parameters)
            for stage in commands.stages
        }
        tests = [stage for stage in commands.stages if stage.test]
        others = [stage for stage in commands.stages if not stage.test]
        if not others or len(tests) > 1:
            raise InputError("A study needs a stage that scores dev, and at most one test stage.")
        self._dev = others[-1]
        self._test = tests[0] if tests else None
        self._check_names()
        self._check_all_is_used()

    def within(self, scope: str) -> Self:
        """Return a copy that reuses a one-line command's results only under the same ``scope``.

        Such a command does not declare all that it reads, so only its own study may trust them.
        """
        scoped = copy.copy(self)
        scoped._scope = scope
        return scoped

    @property
    def names(self) -> list[str]:
        return list(self._parameters)

    @property
    def preload(self) -> list[str]:
        return [__name__]

    def open_corpus(self, options: CorpusOptions, store: Store) -> None:
        for name, value in asdict(options).items():
            if value != getattr(CorpusOptions(), name):
                raise InputError(f"--{name.replace('_', '-')} has no effect on a wrapped command.")

    def parameters(self, corpus: None) -> dict[str, Parameter]:
        return dict(self._parameters)

    def build(self, corpus: None, seed: int, params: Mapping[str, Value]) -> Plan:
        jobs: dict[str, Job[Output]] = {}
        for stage in self._commands.stages:
            jobs[stage.name] = self._job(stage, {**params, "seed": seed}, jobs)
        dev = jobs[self._dev.name]
        test = jobs[self._test.name] if self._test else None
        return Plan(dev=dev, test=test, model=self._model(jobs))

    def sources(self, plan: Plan) -> dict[str, str]:
        sources = {}
        for job in plan.dev.lineage():
            call: Call = job.args["call"]
            sources[f"the command of stage {job.name}"] = digest(call.stage.model_dump())
            sources |= call.stamps
        return sources

    def check_inputs(self, plan: Plan) -> None:
        for job in plan.lineage():
            job.args["call"].check_inputs()

    def _job(
        self, stage: Stage, params: Mapping[str, Value], jobs: Mapping[str, Job[Output]]
    ) -> Job[Output]:
        named = self._named(stage)
        values = {name: str(value) for name, value in params.items() if name in named}
        earlier = {name: job for name, job in jobs.items() if name in named}
        call = Call(
            stage=stage,
            values=values,
            configs=self._configs[stage.name],
            stamps=stamps_of(stage, values, self._folder, known=self._stamps),
            folder=self._folder,
            scored=stage in (self._dev, self._test),
        )
        key = digest(
            archive.VERSION,
            stage.model_dump(),
            values,
            [config.text for config in call.configs],
            call.stamps,
            earlier,
            call.scored,
            None if self._commands.file else self._scope,
        )
        return Job(
            fn=execute,
            args={"call": call, "earlier": earlier},
            key=key,
            label=stage.name,
            uses=frozenset(named & {"device"}),
            edits_inputs=True,
            places=(self._folder,),
        )

    def _model(self, jobs: Mapping[str, Job[Output]]) -> Job[object] | None:
        """Return the stage marked as the model, or else the last with a folder before dev."""
        stages = {stage.name: stage for stage in self._commands.stages}
        for stage in stages.values():
            if stage.model:
                return jobs[stage.name]
        *before, dev = jobs[self._dev.name].lineage()
        candidates = [*reversed(before), dev]
        return next((job for job in candidates if "out" in self._named(stages[job.name])), None)

    def _named(self, stage: Stage) -> set[str]:
        """Return the parameters, stages and built-in values in a stage and its configurations."""
        stages = [other.name for other in self._commands.stages]
        known = {*self._parameters, *BUILT_IN, *stages[: stages.index(stage.name)]}
        names = stage.named
        for config in self._configs[stage.name]:
            names |= placeholders(config.text) & known
        return names

    def _check_names(self) -> None:
        stages = self._commands.stages
        every_name = [*self.names, *BUILT_IN, *(stage.name for stage in stages)]
        for name in every_name:
            if every_name.count(name) > 1:
                raise InputError(f"{name!r} names two things. These names are taken: {BUILT_IN}.")
        known = [*self.names, *BUILT_IN]
        for stage in stages:
            if strangers := stage.named - set(known):
                name = min(strangers)
                error = unknown("placeholder", name, known)
                raise InputError(f"{error} Give it a --space, or write {{{{{name}}}}} for braces.")
            in_inputs = {name for text in stage.inputs for name in placeholders(text)}
            if too_late := in_inputs - set(self.names):
                raise InputError(
                    f"The inputs of {stage.name} can name parameters, not {min(too_late)}."
                )
            if not stage.test:
                known.append(stage.name)

    def _check_all_is_used(self) -> None:
        stages = self._commands.stages
        for_dev = {self._dev.name}
        for stage in reversed(stages):
            if stage.name in for_dev:
                for_dev |= self._named(stage)
        for name, parameter in self._parameters.items():
            if parameter.search is not None and name not in for_dev:
                raise InputError(f"No command that dev needs has {{{name}}}, so it has no effect.")
        used = for_dev.union(*map(self._named, stages))
        defined = {*self.names, *(stage.name for stage in stages if not stage.test)}
        if unused := defined - used:
            raise InputError(
                f"No command has {{{min(unused)}}}. A stage can also be named in `after`."
            )
