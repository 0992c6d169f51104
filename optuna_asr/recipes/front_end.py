"""A recipe's front end, and the features that it gives for each split of a corpus."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import Self

from optuna_asr.asr.data.cuts import CutTransform, Split
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.frontend.normalise import Normalise
from optuna_asr.asr.frontend.pipeline import Extractor, Pipeline, Step
from optuna_asr.flow import Job, with_jobs
from optuna_asr.flow.job import jobs_in
from optuna_asr.recipes.stages import features as stages
from optuna_asr.recipes.stages.corpus import Corpus

PlannedStep = Step | Job[Step]  # a step, or the job that learns it


@dataclass(frozen=True)
class FrontEnd:
    """The steps from audio to features. An exported model runs the same ones."""

    extractor: Extractor
    steps: tuple[PlannedStep, ...] = ()

    def then(self, step: PlannedStep) -> Self:
        return replace(self, steps=(*self.steps, step))

    @property
    def pipeline(self) -> Pipeline:
        """The front end as a stage's argument."""
        return with_jobs(Pipeline, extractor=self.extractor, steps=list(self.steps))

    def features(self, split: Split, whole: bool = False) -> Job[Features]:
        """Run the steps on a split, keeping each utterance ``whole`` if it is for training.

        The steps that need no training share one stage with the extractor. Each later step has a
        stage of its own, so that systems share as many as they have in common.
        """
        fixed = tuple(itertools.takewhile(lambda step: not any(jobs_in(step)), self.steps))
        features = stages.features(split, replace(self, steps=fixed).pipeline, whole)
        for step in self.steps[len(fixed) :]:
            features = _apply(step, features)
        return features


def _apply(step: PlannedStep, features: Job[Features]) -> Job[Features]:
    """Return the job that applies a step, named after that step's class."""
    cls = step.result_type if isinstance(step, Job) else type(step)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", getattr(cls, "__name__", "step")).lower()
    return stages.apply(step, features).named(name)


@dataclass(frozen=True)
class CorpusFeatures:
    """A corpus through a front end.

    ``train`` may differ from what the front end gives for the training split. It may be augmented,
    and its fMLLR transforms come from its transcripts.
    """

    corpus: Corpus
    front_end: FrontEnd
    train: Job[Features]

    @classmethod
    def of(cls, corpus: Corpus, front_end: FrontEnd, *augmentation: CutTransform) -> Self:
        """Put the training cuts through ``augmentation``, and all cuts through the front end."""
        split = corpus.grouped(corpus.train).then(*augmentation)
        return cls(corpus, front_end, train=front_end.features(split, whole=True))

    def then(self, step: PlannedStep, train: Job[Features] | None = None) -> Self:
        """Add a step. Give ``train`` if the training speech is not simply put through it."""
        train = train or _apply(step, self.train)
        return replace(self, front_end=self.front_end.then(step), train=train)

    def normalised(self, step: Normalise, prior_seconds: float = 1.0) -> Self:
        """Add normalisation. Its statistics start from those of training, worth so much speech."""
        return self.then(stages.normalisation(self.train, step, prior_seconds))

    @property
    def dev(self) -> Job[Features]:
        return self.front_end.features(self.corpus.grouped(self.corpus.dev))

    @property
    def test(self) -> Job[Features]:
        return self.front_end.features(self.corpus.grouped(self.corpus.test))

    def each_file_alone(self) -> Self:
        """Return the same features for training, but with no pooling of dev's or test's files."""
        return replace(self, corpus=self.corpus.with_speakers("file"))
