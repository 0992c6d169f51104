"""Discriminative training of GMM-HMMs and of their features."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.contrast import Contrasts
from optuna_asr.asr.gmm.ebw import train_ebw
from optuna_asr.asr.gmm.fmmi import FeatureOffsets, train_offsets, train_ubm
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.mmi import BoostedMmi, make_lattices
from optuna_asr.asr.gmm.model import GmmHmm
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import watching
from optuna_asr.flow import progress, report, stage, workdir


@dataclass(frozen=True)
class MmiCriterion:
    """Boosted MMI over the training speech, for any model of its features.

    Attributes:
        lattices: Each utterance's transcript, and its rivals.
        alignment: Says which phone is right in each frame.
        boost: Is added to a path's log weight for each frame with the wrong phone.
    """

    lattices: Contrasts
    alignment: Alignment
    boost: float

    def for_model(self, model: GmmHmm) -> BoostedMmi:
        return BoostedMmi(self.lattices, self.alignment, model.tree, self.boost)


@stage
def training_lattices(
    model: GmmHmm, features: Features, transcripts: TranscriptGraphs, rivals: PhoneGraph
) -> Contrasts:
    with watching(progress):
        return make_lattices(model, features, transcripts, rivals, workdir(), report)


@stage
def ubm(features: Features, gaussians: int) -> Mixtures:
    with watching(progress):
        return train_ubm(features, gaussians)


@stage
def fmmi(
    model: GmmHmm,
    features: Features,
    criterion: MmiCriterion,
    ubm: Mixtures,
    learning_rate: float,
    iterations: int,
) -> FeatureOffsets:
    return train_offsets(
        model.mixtures,
        features,
        criterion.for_model(model),
        ubm,
        learning_rate=learning_rate,
        iterations=iterations,
        report=report,
    )


@stage
def boosted_mmi(
    model: GmmHmm,
    features: Features,
    criterion: MmiCriterion,
    i_smoothing: float,
    iterations: int,
    offsets: FeatureOffsets | None,
) -> GmmHmm:
    # Shifting is not a stage of its own, or every trial would leave a copy of the training frames.
    with tempfile.TemporaryDirectory(dir=workdir()) as scratch:
        if offsets:
            features = offsets.apply(features, Path(scratch))
        mixtures = train_ebw(
            model.mixtures, features, criterion.for_model(model), i_smoothing, iterations, report
        )
    return GmmHmm(model.tree, mixtures)
