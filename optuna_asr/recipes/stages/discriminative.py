"""Discriminative training of GMM-HMMs and of their features."""

import tempfile
from pathlib import Path

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.ebw import train_ebw
from optuna_asr.asr.gmm.fmmi import FeatureOffsets, train_offsets, train_ubm
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.mmi import BoostedMmi, make_lattices
from optuna_asr.asr.gmm.model import Alignment, GmmHmm
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.graph.transcripts import TranscriptGraphs
from optuna_asr.asr.lattice.contrast import Contrasts
from optuna_asr.flow import report, stage, workdir


@stage
def training_lattices(
    model: GmmHmm, features: Features, transcripts: TranscriptGraphs, rivals: PhoneGraph
) -> Contrasts:
    return make_lattices(model, features, transcripts, rivals, workdir(), report)


@stage
def ubm(features: Features, gaussians: int) -> Mixtures:
    return train_ubm(features, gaussians)


@stage
def fmmi(
    model: GmmHmm,
    features: Features,
    lattices: Contrasts,
    alignment: Alignment,
    boost: float,
    ubm: Mixtures,
    learning_rate: float,
    iterations: int,
) -> FeatureOffsets:
    criterion = BoostedMmi(lattices, alignment, model.tree, boost)
    return train_offsets(
        model.mixtures, features, criterion, ubm, learning_rate, iterations, report
    )


@stage
def shift(features: Features, offsets: FeatureOffsets) -> Features:
    return offsets.apply(features, workdir())


@stage
def boosted_mmi(
    model: GmmHmm,
    features: Features,
    lattices: Contrasts,
    alignment: Alignment,
    boost: float,
    i_smoothing: float,
    iterations: int,
    offsets: FeatureOffsets | None = None,
) -> GmmHmm:
    criterion = BoostedMmi(lattices, alignment, model.tree, boost)
    # Not a stage of its own, or every trial would leave a copy of the training frames.
    with tempfile.TemporaryDirectory(dir=workdir()) as scratch:
        features = offsets.apply(features, Path(scratch)) if offsets else features
        mixtures = train_ebw(model.mixtures, features, criterion, i_smoothing, iterations, report)
    return GmmHmm(model.tree, mixtures)
