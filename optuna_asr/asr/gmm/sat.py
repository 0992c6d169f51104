"""Speaker-adaptive training: a model and its speakers' fMLLR transforms, found together."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm import fmllr
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import Alignment, GmmHmm
from optuna_asr.asr.gmm.train import tie_states, train_triphones
from optuna_asr.asr.graph.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import Report

# Mostly early, while the model is small: a large one learns its speakers by heart.
_ADAPTATIONS = (1, 3, 6, 12, 18)


@dataclass(frozen=True)
class AdaptedGmm(GmmHmm):
    """A model of transformed frames, with the transforms of the ``speakers`` it was trained on."""

    speakers: list[str]
    transforms: np.ndarray


def train_adapted(
    features: Features,
    graphs: TranscriptGraphs,
    alignment: Alignment,
    phones: int,
    states: int,
    gaussians: int,
    seed: int,
    folder: Path,
    report: Report,
) -> AdaptedGmm:
    """The transformed frames lie in ``folder`` while this runs."""
    transforms: fmllr.Transforms = {}
    adapted = features

    def reestimate(model: GmmHmm, alignment: Alignment) -> None:
        nonlocal transforms, adapted
        pdfs = alignment.speech_pdfs(model.tree)
        transforms = fmllr.estimate(features, model.mixtures, pdfs, transforms, 1)
        adapted = fmllr.transformed(features, transforms, Path(scratch))

    def adapt(step: int, model: GmmHmm, alignment: Alignment) -> Features:
        if step in _ADAPTATIONS:
            reestimate(model, alignment)
        return adapted

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # One round against single Gaussians, so that the tree splits on contexts and not speakers.
        tree = tie_states(features, alignment, phones, states)
        single = Mixtures.single(features.frames, alignment.pdfs(tree), len(tree))
        reestimate(GmmHmm(tree, single), alignment)
        tree = tie_states(adapted, alignment, phones, states)
        model = train_triphones(tree, adapted, graphs, alignment, gaussians, seed, report, adapt)
    return AdaptedGmm(tree, model.mixtures, list(transforms), np.array(list(transforms.values())))
