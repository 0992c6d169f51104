"""Speaker adaptation by one affine transform of the features for each speaker (fMLLR)."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import GmmHmm, align_to_hypotheses
from optuna_asr.asr.gmm.transform import best_transforms, weighted_scatters
from optuna_asr.asr.language.phone_graph import PhoneGraph

MIN_FRAMES = 500  # of speech; a speaker with fewer is left as is
_MAX_FRAMES = 20_000  # of a speaker with more, an even sample is used
_NEW_SPEAKER_ROUNDS = 3
_SPEAKERS_A_BATCH = 64

Transforms = dict[str, np.ndarray]  # [A, b] of x ↦ Ax + b, by speaker


@dataclass(frozen=True)
class Fmllr:
    """The front end's step that adapts to new speakers, in two passes of recognition.

    Attributes:
        unadapted: A model of the features as they come, for the first pass.
        adapted: The model that the features are made to fit. It also makes the second pass.
        graph: The decoding graph of both passes.
    """

    unadapted: GmmHmm
    adapted: GmmHmm
    graph: PhoneGraph

    def apply(self, features: Features, folder: Path) -> Features:
        latest = features
        for model in (self.unadapted, self.adapted):
            alignment = align_to_hypotheses(model, latest, self.graph)
            pdfs = alignment.speech_pdfs(self.adapted.tree)
            transforms = estimate(features, self.adapted.mixtures, pdfs, {}, _NEW_SPEAKER_ROUNDS)
            latest = transformed(features, transforms, folder)
        return latest


class _Sample(NamedTuple):
    """Some frames of one speaker, with their pdfs."""

    frames: np.ndarray
    pdfs: np.ndarray


def estimate(
    features: Features, mixtures: Mixtures, pdfs: np.ndarray, start: Transforms, rounds: int
) -> Transforms:
    """Fit each speaker's frames to ``mixtures``.

    Args:
        features: The frames, untransformed.
        mixtures: The model to fit.
        pdfs: Each frame's pdf, or -1 for a frame to pass over.
        start: The transforms to begin from. Other speakers begin from the identity.
        rounds: How often to choose each frame's Gaussian and solve for the transform.
    """
    speakers = features.by_speaker()
    transforms = dict(start)
    identity = np.eye(features.dimension, features.dimension + 1)
    for first in range(0, len(speakers), _SPEAKERS_A_BATCH):
        samples = {}
        for spans in speakers[first : first + _SPEAKERS_A_BATCH]:
            rows = np.r_[tuple(features.rows(i) for i in spans)]
            rows = rows[pdfs[rows] >= 0]
            if len(rows) >= MIN_FRAMES:
                rows = rows[:: len(rows) // _MAX_FRAMES + 1]
                speaker = features.spans[spans[0]].speaker
                samples[speaker] = _Sample(features.frames[rows], pdfs[rows])
        if samples:
            batch = np.array([start.get(speaker, identity) for speaker in samples])
            for _ in range(rounds):
                batch = _improve(batch, mixtures, list(samples.values()))
            transforms.update(zip(samples, batch, strict=True))
    return transforms


def transformed(features: Features, transforms: Transforms, folder: Path) -> Features:
    """Apply each speaker's transform. A speaker that has none keeps its frames."""

    def transform_span(i: int) -> np.ndarray:
        transform = transforms.get(features.spans[i].speaker)
        return features[i] if transform is None else _apply(transform, features[i])

    return features.mapped(folder, transform_span)


def _apply(transform: np.ndarray, frames: np.ndarray) -> np.ndarray:
    transform = transform.astype(np.float32)
    return frames @ transform[:, :-1].T + transform[:, -1]


def _improve(transforms: np.ndarray, mixtures: Mixtures, samples: list[_Sample]) -> np.ndarray:
    """Give each frame its best Gaussian, then fit the transforms to those."""
    precisions = (1 / mixtures.variances).astype(np.float32)
    scaled_means = (mixtures.means / mixtures.variances).astype(np.float32)
    scatters = []
    linear_terms = []
    for transform, sample in zip(transforms, samples, strict=True):
        gaussians = mixtures.likeliest(_apply(transform, sample.frames), sample.pdfs)
        extended = np.pad(sample.frames, ((0, 0), (0, 1)), constant_values=1)
        scatters.append(weighted_scatters(extended, precisions[gaussians]))
        linear_terms.append(scaled_means[gaussians].T @ extended)
    counts = np.array([len(sample.frames) for sample in samples])
    return best_transforms(transforms, np.array(scatters), np.array(linear_terms), counts)
