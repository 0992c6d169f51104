"""A recipe on a corpus, checked and ready to be evaluated at any parameters."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution

from optuna_asr.corpus_options import CorpusOptions, Speakers
from optuna_asr.errors import InputError, check_device_name, unknown
from optuna_asr.flow import Event, Parameter, Plan, Recipe, Store, Value
from optuna_asr.tune.space import assignments, override
from optuna_asr.wrapped.recipe import CommandRecipe, Commands

BACKENDS = ("builtin", "k2")
Assignments = Mapping[str, tuple[str, str]]


def open_store(cache: Path, device: str = "cpu", backend: str = "builtin") -> Store:
    try:
        (cache / "stages").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the cache folder {cache}: {error.strerror}.") from None
    return Store(cache.absolute() / "stages", device, backend)


@dataclass(frozen=True)
class Experiment:
    """A recipe, its corpus and its parameters.

    ``assigned`` has what ``--set`` and ``--space`` say, and then what ``--start`` says.
    ``rebuild`` is the command that, given values by ``--set``, builds one of its systems.
    """

    recipe: Recipe | CommandRecipe
    data: CorpusOptions
    corpus: Any
    parameters: dict[str, Parameter]
    seed: int
    store: Store
    assigned: tuple[Assignments, Assignments]
    rebuild: list[str]

    @classmethod
    def open(
        cls,
        recipe: str | Commands,
        data: CorpusOptions,
        settings: Sequence[str],
        space: Sequence[str],
        starts: Sequence[str],
        seed: int,
        device: str,
        cache: Path,
        backend: str = "builtin",
        launcher: str | None = None,
        rebuild: Sequence[str] = (),
    ) -> Self:
        """Check all that the user gave, the quickest checks first."""
        check_device_name(device)
        if backend not in BACKENDS:
            raise unknown("backend", backend, BACKENDS)
        found: Recipe | CommandRecipe
        if isinstance(recipe, str):
            found = Recipe(recipe)
            given = assignments(found.names, set=settings, space=space)
        else:
            names = [item.partition("=")[0].strip() for item in (*space, *settings)]
            given = assignments(names, space=space, set=settings)
            found = CommandRecipe(recipe, given)
        started = assignments(found.names, start=starts)
        store = open_store(cache, device, backend)
        # The machine that submits jobs need not have what they run on.
        corpus = found.open_corpus(data, store if not launcher else store.cpu_only())
        unopened = cls(found, data, None, {}, seed, store, (given, started), list(rebuild))
        return unopened._on(corpus)

    def _on(self, corpus: Any) -> Self:
        parameters = functools.reduce(override, self.assigned, self.recipe.parameters(corpus))
        return replace(self, corpus=corpus, parameters=parameters)

    def with_data(self, data: CorpusOptions) -> Self:
        """Return the experiment on the corpus as other options open it."""
        return replace(self, data=data)._on(self.recipe.open_corpus(data, self.store.cpu_only()))

    @property
    def chosen_start(self) -> dict[str, Value]:
        """The start values that the user gave, as against the recipe."""
        _, started = self.assigned
        return {name: self.parameters[name].start for name in started}

    @property
    def speakers(self) -> Speakers | None:
        """The value of ``--speakers``, or what the recipe takes it to be."""
        if not self.corpus:
            return None
        return self.data.speakers or ("corpus" if self.plan({}).test_alone else "file")

    @property
    def wrapped(self) -> bool:
        return isinstance(self.recipe, CommandRecipe)

    @property
    def start(self) -> dict[str, Value]:
        return {name: parameter.start for name, parameter in self.parameters.items()}

    @property
    def space(self) -> dict[str, BaseDistribution]:
        return {name: p.search for name, p in self.parameters.items() if p.search is not None}

    def plan(self, params: Mapping[str, Value]) -> Plan:
        return self.recipe.build(self.corpus, self.seed, self.start | dict(params))

    def evaluate(
        self, params: Mapping[str, Value], final: bool, emit: Callable[[Event], None]
    ) -> dict[str, Any]:
        """Build a system and score it on dev; if ``final``, also on test, and gather its model.

        Beside the ``system`` that users see, return the ``details`` that only reports need.
        """
        plan, store = self.plan(params), self.store
        dev = store.run(plan.dev, emit)
        system: dict[str, Any] = {"params": self.start | dict(params), "dev": dev.summary()}
        system["metrics"] = dev.metrics
        details: dict[str, Any] = {"metrics": dev.metrics, "mistakes": getattr(dev, "mistakes", {})}
        if final:
            test = plan.test and store.run(plan.test, emit)
            system["test"] = test and test.summary()
            details["utterances"] = getattr(test, "utterances", [])
            if plan.test_alone:
                system["test_alone"] = store.run(plan.test_alone, emit).summary()
        if plan.model and (final or store.holds(plan.model)):
            system["model"] = str(store.ensure(plan.model, emit) / self.recipe.output)
        if plan.recognizer and final:
            system["acoustic_model"] = system.get("model")
            system["model"] = str(store.ensure(plan.recognizer, emit))
        details["folders"] = [store.folder(job).name for job in plan.lineage() if store.holds(job)]
        details["model"] = None if plan.recognizer else system.get("model")
        return {"system": {"model": None} | system if final else system, "details": details}

    def dependencies(self, params: Mapping[str, Value]) -> dict[str, set[str]]:
        """Return, by the key of each job that dev needs, the searched parameters it depends on.

        Plans cost nothing to build, so this changes each parameter and sees which keys are gone.
        """
        names: dict[str, set[str]] = {job.key: set() for job in self.plan(params).dev.lineage()}
        for name, search in self.space.items():
            if isinstance(search, CategoricalDistribution):
                others: Sequence[Any] = search.choices
            else:
                others = search.low, search.high  # type: ignore[attr-defined]
            other = next(value for value in others if value != params[name])
            kept = {job.key for job in self.plan({**params, name: other}).dev.lineage()}
            for key in names.keys() - kept:
                names[key].add(name)
        return names

    def with_own_store(self) -> Self:
        """Return a copy whose hold on cached results can be released alone."""
        return replace(self, store=self.store.with_own_locks())
