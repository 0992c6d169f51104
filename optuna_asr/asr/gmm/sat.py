"""Speaker-adaptive training: a model and its speakers' fMLLR transforms, found together."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm import fmllr
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import GmmHmm
from optuna_asr.asr.gmm.train import GmmSettings, tie_states, train_triphones
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import Report

# Mostly early, while the model is small: a large one learns its speakers by heart.
_ADAPTATION_PASSES = (1, 3, 6, 12, 18)


@dataclass(frozen=True)
class AdaptedGmm(GmmHmm):
    """A model of transformed frames, with the transforms of the ``speakers`` it was trained on."""

    speakers: list[str]
    transforms: np.ndarray

    def training_features(self, features: Features, folder: Path) -> Features:
        """Transform the training speakers' frames as they were when training ended."""
        transforms = dict(zip(self.speakers, self.transforms, strict=True))
        return fmllr.transformed(features, transforms, folder)


def train_adapted(
    features: Features,
    graphs: TranscriptGraphs,
    alignment: Alignment,
    settings: GmmSettings,
    *,
    phones: int,
    scratch: Path,
    report: Report,
) -> AdaptedGmm:
    """Train triphones on fMLLR features, which lie in the folder ``scratch`` meanwhile."""
    transforms: fmllr.Transforms = {}
    adapted = features

    def reestimate(model: GmmHmm, alignment: Alignment) -> None:
        nonlocal transforms, adapted
        pdfs = alignment.speech_pdfs(model.tree)
        transforms = fmllr.estimate(features, model.mixtures, pdfs, start=transforms, rounds=1)
        adapted = fmllr.transformed(features, transforms, scratch)

    def adapt(number: int, model: GmmHmm, alignment: Alignment) -> Features:
        if number in _ADAPTATION_PASSES:
            reestimate(model, alignment)
        return adapted

    # One round against single Gaussians, so that the tree splits on contexts and not speakers.
    first_tree = tie_states(features, alignment, phones, settings.states)
    single = Mixtures.single(features.frames, alignment.pdfs(first_tree), len(first_tree))
    reestimate(GmmHmm(first_tree, single), alignment)

    tree = tie_states(adapted, alignment, phones, settings.states)
    model = train_triphones(tree, adapted, graphs, alignment, settings, report, adapt)
    return AdaptedGmm(
        tree=tree,
        mixtures=model.mixtures,
        speakers=list(transforms),
        transforms=np.array(list(transforms.values())),
    )
