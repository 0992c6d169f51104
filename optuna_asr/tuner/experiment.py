"""A recipe on a corpus, checked and ready to be evaluated at any parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from optuna_asr.errors import InputError, brief
from optuna_asr.flow import Event, Job, Parameter, Plan, Reading, Score, Store, Value, digest
from optuna_asr.flow.recipe import FunctionRecipe, OpenCorpus, Recipe
from optuna_asr.tuner.results import Evaluation, SplitScore
from optuna_asr.tuner.spec.options import StudySpec, Unit
from optuna_asr.wrapped.recipe import CommandRecipe

Params = Mapping[str, Value]


def open_store(cache: Path, device: str = "cpu", backend: str = "builtin") -> Store:
    try:
        (cache / "stages").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the cache folder {cache}: {error.strerror}.") from None
    return Store(cache.absolute() / "stages", device, backend)


def find_recipe(spec: StudySpec) -> Recipe:
    """Load the recipe, and check the names of the parameters that the user gave."""
    if commands := spec.commands:
        return CommandRecipe(commands, spec.overrides.inferred_parameters())
    assert isinstance(spec.recipe, str) or callable(spec.recipe)
    recipe = FunctionRecipe(spec.recipe)
    spec.overrides.check_names(recipe.names)
    return recipe


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs to evaluate a system. ``unit`` is the value of ``--metric-unit``."""

    recipe: Recipe
    corpus: OpenCorpus | None
    parameters: dict[str, Parameter]
    seed: int
    store: Store
    unit: Unit | None = None

    @classmethod
    def open(cls, spec: StudySpec, recipe: Recipe | None = None) -> Self:
        """Open the corpus, and suit the parameters to it and to what the user said."""
        recipe = recipe or find_recipe(spec)
        store = open_store(spec.cache, spec.device, spec.backend)
        # The machine that submits jobs need not have what they run on.
        opener = store.cpu_only() if spec.launcher else store
        corpus = recipe.open_corpus(spec.corpus_options, opener)
        parameters = spec.overrides.apply(recipe.parameters(corpus))
        return cls(recipe, corpus, parameters, spec.seed, store, spec.metric_unit)

    def in_study(self, study_id: str) -> Self:
        if isinstance(self.recipe, CommandRecipe):
            return replace(self, recipe=self.recipe.within(study_id))
        return self

    def with_own_store(self) -> Self:
        """Return a copy whose hold on cached results can be released alone."""
        return replace(self, store=self.store.with_own_locks())

    @property
    def wrapped(self) -> bool:
        return isinstance(self.recipe, CommandRecipe)

    @property
    def corpus_name(self) -> str | None:
        return self.corpus.name if self.corpus else None

    @property
    def start(self) -> dict[str, Value]:
        return {name: parameter.start for name, parameter in self.parameters.items()}

    @property
    def space(self) -> dict[str, BaseDistribution]:
        return {name: p.search for name, p in self.parameters.items() if p.search is not None}

    def plan(self, params: Params) -> Plan:
        """Return the jobs for these values, with the start values for the other parameters."""
        return self.recipe.build(self.corpus, self.seed, self.start | dict(params))

    def start_plan(self) -> Plan:
        try:
            return self.plan({})
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.recipe.name} fails at its start values: "
                f"{type(error).__name__}: {brief(error)}"
            ) from error

    def dev_key(self, plan: Plan) -> str:
        """Return what stands for a plan's dev WER. A trial competes as long as this is the same."""
        return digest(self.store.key(plan.dev), self.unit)

    def final_key(self, plan: Plan) -> str:
        """Return what stands for all of a plan's scores, and its model."""
        return digest([self.store.key(job) for job in plan.lineage()], self.unit)

    def evaluate(self, plan: Plan, final: bool, emit: Callable[[Event], None]) -> Evaluation:
        """Build a system and score it on dev. If ``final``, also on test, and gather its model."""
        store = self.store
        dev = store.run(plan.dev, emit)
        evaluation = Evaluation(
            dev=_split_score(dev),
            metrics=dev.metrics,
            mistakes=dev.mistakes if isinstance(dev, Score) else {},
        )
        if final and plan.test:
            test = store.run(plan.test, emit)
            errors = test.utterances if isinstance(test, Score) else []
            evaluation = replace(evaluation, test=_split_score(test), test_errors=errors)
        if final and plan.test_alone:
            test_alone = _split_score(store.run(plan.test_alone, emit))
            evaluation = replace(evaluation, test_alone=test_alone)

        if final and plan.recognizer:
            acoustic_model = store.ensure(plan.model, emit) if plan.model else None
            model = store.ensure(plan.recognizer, emit)
            evaluation = replace(evaluation, model=model, acoustic_model=acoustic_model)
        elif plan.model and not plan.recognizer and (final or store.holds(plan.model)):
            model = store.ensure(plan.model, emit) / self.recipe.output
            evaluation = replace(evaluation, model=model if any(model.iterdir()) else None)
        folders = [store.folder(job).name for job in plan.lineage() if store.holds(job)]
        return replace(evaluation, folders=folders)

    def dependencies(self, params: Params, plan: Plan) -> dict[str, set[str]]:
        """Return, by the key of each job that dev needs, the searched parameters it depends on.

        Plans cost nothing to build, so this changes each parameter and sees which keys are gone.
        """
        names: dict[str, set[str]] = {key: set() for key in self._keys(plan.dev)}
        for name, search in self.space.items():
            for key in names.keys() - self._keys_kept(params, name, search):
                names[key].add(name)
        return names

    def _keys_kept(self, params: Params, name: str, search: BaseDistribution) -> set[str]:
        """Return dev's keys with another value for one parameter, or none if none is accepted."""
        for value in _landmarks(search):
            if value == params[name]:
                continue
            try:
                return self._keys(self.plan({**params, name: value}).dev)
            except Exception:  # a recipe may refuse a value in any way
                continue
        return set()

    def _keys(self, job: Job[object]) -> set[str]:
        return {self.store.key(earlier) for earlier in job.lineage()}


def _landmarks(search: BaseDistribution) -> list[Value]:
    if isinstance(search, CategoricalDistribution):
        return [choice for choice in search.choices if choice is not None]
    assert isinstance(search, IntDistribution | FloatDistribution)
    return [search.low, search.high]


def _split_score(score: Score | Reading) -> SplitScore:
    if isinstance(score, Reading):
        return SplitScore(score.wer, may_be_fraction=score.may_be_fraction)
    return SplitScore.from_json(score.summary())
