"""Speaker adaptation by one affine transform of the features for each speaker (fMLLR)."""

from pathlib import Path

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import Alignment, GmmHmm
from optuna_asr.asr.gmm.transform import best_transforms, weighted_scatters

MIN_FRAMES = 500  # of speech; a speaker with fewer is left as is
ROUNDS = 3  # for a new speaker
_MAX_FRAMES = 20_000
_TOGETHER = 64  # speakers solved in one batch

Transforms = dict[str, np.ndarray]  # by speaker


def estimate(
    features: Features, mixtures: Mixtures, pdfs: np.ndarray, start: Transforms, rounds: int
) -> Transforms:
    """Fit each speaker's frames to ``mixtures``, given each frame's pdf or -1."""
    speakers, transforms = features.by_speaker(), dict(start)
    identity = np.eye(features.frames.shape[1], features.frames.shape[1] + 1)
    for first in range(0, len(speakers), _TOGETHER):
        samples = {}
        for utterances in speakers[first : first + _TOGETHER]:
            rows = np.r_[tuple(features.rows(i) for i in utterances)]
            rows = rows[pdfs[rows] >= 0]
            if len(rows) >= MIN_FRAMES:
                rows = rows[:: len(rows) // _MAX_FRAMES + 1]
                samples[features.speakers[utterances[0]]] = features.frames[rows], pdfs[rows]
        if samples:
            found = np.array([start.get(speaker, identity) for speaker in samples])
            for _ in range(rounds):
                found = _improve(found, mixtures, list(samples.values()))
            transforms.update(zip(samples, found, strict=True))
    return transforms


def adapted(features: Features, model: GmmHmm, alignment: Alignment, folder: Path) -> Features:
    """Transform the frames of new speakers to fit ``model``."""
    transforms = estimate(features, model.mixtures, alignment.speech_pdfs(model.tree), {}, ROUNDS)
    return transformed(features, transforms, folder)


def transformed(features: Features, transforms: Transforms, folder: Path) -> Features:
    def utterance(i: int) -> np.ndarray:
        w = transforms.get(features.speakers[i])
        return features[i] if w is None else _apply(w, features[i])

    return features.mapped(folder, features.frames.shape[1], utterance)


def _apply(w: np.ndarray, x: np.ndarray) -> np.ndarray:
    w = w.astype(np.float32)
    return x @ w[:, :-1].T + w[:, -1]


def _improve(
    transforms: np.ndarray, mixtures: Mixtures, samples: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Give each frame its best Gaussian, then fit the transforms to those."""
    precisions = (1 / mixtures.variances).astype(np.float32)
    scaled_means = (mixtures.means / mixtures.variances).astype(np.float32)
    scatters, linear = [], []
    for w, (x, pdfs) in zip(transforms, samples, strict=True):
        best = mixtures.likeliest(_apply(w, x), pdfs)
        extended = np.pad(x, ((0, 0), (0, 1)), constant_values=1)
        scatters.append(weighted_scatters(extended, precisions[best]))
        linear.append(scaled_means[best].T @ extended)
    counts = np.array([len(x) for x, _ in samples])
    return best_transforms(transforms, np.array(scatters), np.array(linear), counts)
