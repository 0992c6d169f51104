"""A recipe on a corpus, checked and ready to be evaluated at any parameters."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution

from optuna_asr.errors import InputError
from optuna_asr.flow import CorpusOptions, Event, Parameter, Plan, Recipe, Store, Value
from optuna_asr.tune.space import assignments, override


@dataclass(frozen=True)
class Experiment:
    recipe: Recipe
    corpus: Any
    parameters: dict[str, Parameter]
    seed: int
    store: Store
    chosen_start: dict[str, Value]  # what the user said, as against the recipe

    @classmethod
    def open(
        cls,
        recipe: str,
        data: CorpusOptions,
        settings: Sequence[str],
        space: Sequence[str],
        starts: Sequence[str],
        seed: int,
        device: str,
        cache: Path,
    ) -> Self:
        """Check all that the user gave, the quickest checks first."""
        if not re.fullmatch(r"cpu|cuda(:\d{1,3})?", device):
            raise InputError(f"--device {device}: expected cpu, cuda or cuda:N.")
        found = Recipe(recipe)
        given = assignments(found.names, set=settings, space=space)
        started = assignments(found.names, start=starts)
        try:
            cache.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the cache folder {cache}: {error.strerror}.") from None
        store = Store(cache.absolute() / "stages", device)
        corpus = found.open_corpus(data, store)
        parameters = override(override(found.parameters(corpus), given), started)
        chosen_start = {name: parameters[name].start for name in started}
        return cls(found, corpus, parameters, seed, store, chosen_start)

    @property
    def start(self) -> dict[str, Value]:
        return {name: parameter.start for name, parameter in self.parameters.items()}

    @property
    def space(self) -> dict[str, BaseDistribution]:
        return {name: p.search for name, p in self.parameters.items() if p.search is not None}

    def plan(self, params: Mapping[str, Value]) -> Plan:
        return self.recipe.build(self.corpus, self.seed, self.start | dict(params))

    def evaluate(
        self, params: Mapping[str, Value], test: bool, emit: Callable[[Event], None]
    ) -> dict[str, Any]:
        """Build a system and score it on dev, and on test only if asked."""
        plan = self.plan(params)
        result: dict[str, Any] = {"params": self.start | dict(params)}
        result["dev"] = self.store.run(plan.dev, emit).summary()
        if test:
            result["test"] = plan.test and self.store.run(plan.test, emit).summary()
            result["model"] = plan.model and str(self.store.ensure(plan.model, emit))
        return result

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
