"""A recipe on a corpus, checked and ready to be evaluated at any parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from optuna_asr.errors import InputError, brief
from optuna_asr.flow import Job, Parameter, Plan, Reading, Score, Store, Value, digest
from optuna_asr.flow.events import Emit
from optuna_asr.flow.recipe import FunctionRecipe, OpenCorpus, Recipe
from optuna_asr.tuner.results import Evaluation, SplitScore, over_limits
from optuna_asr.tuner.spec.options import StudySpec, Unit
from optuna_asr.wrapped.recipe import CommandRecipe

Params = Mapping[str, Value]
# A trial is scored on dev. When a study ends, its start and its winner are scored on test too.
# Meanwhile a spare worker goes "ahead": it scores the baseline and the start into the cache.
Purpose = Literal["trial", "start", "winner", "ahead"]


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
    """All that a worker needs to evaluate a system.

    ``unit`` is the value of ``--metric-unit``, and ``limits`` that of ``--at-most``.
    """

    recipe: Recipe
    corpus: OpenCorpus | None
    parameters: dict[str, Parameter]
    seed: int
    store: Store
    unit: Unit | None = None
    limits: dict[str, float] = field(default_factory=dict)

    @classmethod
    def open(cls, spec: StudySpec, recipe: Recipe | None = None) -> Self:
        """Open the corpus, and suit the parameters to it and to what the user said."""
        recipe = recipe or find_recipe(spec)
        store = open_store(spec.cache, spec.device, spec.backend)
        # The machine that submits jobs need not have what they run on.
        opener = store.cpu_only() if spec.launcher else store
        corpus = recipe.open_corpus(spec.corpus_options, opener)
        parameters = spec.overrides.apply(recipe.parameters(corpus))
        return cls(recipe, corpus, parameters, spec.seed, store, spec.metric_unit, spec.at_most)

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
        keys = [self.store.key(job) for job in plan.lineage()]
        if plan.baseline:  # the limits decide whether it can win
            return digest(keys, self.unit, self.limits)
        return digest(keys, self.unit)

    def evaluate(self, plan: Plan, purpose: Purpose, emit: Emit) -> Evaluation:
        """Build a system, score it, and gather its model if the ``purpose`` needs that."""
        store = self.store
        final = purpose != "trial"
        if plan.baseline and purpose == "ahead":
            self._scores(plan.baseline, final, emit)
        evaluation = self._scores(plan, final, emit)
        recognizer = plan.recognizer if final else None
        if plan.baseline and purpose == "winner":
            on_dev = self._scores(plan.baseline, on_test=False, emit=emit)
            keeps_limits = not over_limits(on_dev.metrics, self.limits)
            wins = keeps_limits and on_dev.dev.wer <= evaluation.dev.wer
            evaluation = replace(evaluation, baseline_wins=wins)
            recognizer = plan.baseline.recognizer if wins else recognizer
        elif plan.baseline:
            recognizer = None  # a copy of a whole pretrained model is made only to be exported

        if recognizer:
            acoustic_model = store.ensure(plan.model, emit) if plan.model else None
            model = store.ensure(recognizer, emit)
            evaluation = replace(evaluation, model=model, acoustic_model=acoustic_model)
        elif plan.model and not plan.recognizer and (final or store.holds(plan.model)):
            model = store.ensure(plan.model, emit) / self.recipe.output
            evaluation = replace(evaluation, model=model if any(model.iterdir()) else None)
        if plan.baseline and purpose == "winner":  # last, to give the worker ahead the most time
            evaluation = replace(evaluation, baseline=self._scores(plan.baseline, final, emit))
        folders = [store.folder(job).name for job in plan.lineage() if store.holds(job)]
        return replace(evaluation, folders=folders)

    def _scores(self, plan: Plan, on_test: bool, emit: Emit) -> Evaluation:
        dev = self.store.run(plan.dev, emit)
        evaluation = Evaluation(
            dev=_split_score(dev),
            metrics=dev.metrics,
            mistakes=dev.mistakes if isinstance(dev, Score) else {},
        )
        if on_test and plan.test:
            test = self.store.run(plan.test, emit)
            errors = test.utterances if isinstance(test, Score) else []
            evaluation = replace(evaluation, test=_split_score(test), test_errors=errors)
        if on_test and plan.test_alone:
            test_alone = _split_score(self.store.run(plan.test_alone, emit))
            evaluation = replace(evaluation, test_alone=test_alone)
        return evaluation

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
