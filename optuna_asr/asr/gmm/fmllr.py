"""Speaker adaptation by one affine transform of the features for each speaker (fMLLR)."""

from pathlib import Path

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.transform import best_transforms, weighted_scatters

MIN_FRAMES = 500  # of speech; a speaker with fewer is left as is
_MAX_FRAMES = 20_000
_ROUNDS = 3
_TOGETHER = 64  # speakers solved in one batch


def adapt(features: Features, mixtures: Mixtures, pdfs: np.ndarray, folder: Path) -> Features:
    """Transform each speaker's frames to fit ``mixtures``, given each frame's pdf or -1."""
    speakers = features.by_speaker()
    transforms: dict[str, np.ndarray] = {}
    for first in range(0, len(speakers), _TOGETHER):
        samples = {}
        for utterances in speakers[first : first + _TOGETHER]:
            rows = np.r_[tuple(features.rows(i) for i in utterances)]
            rows = rows[pdfs[rows] >= 0]
            if len(rows) >= MIN_FRAMES:
                rows = rows[:: len(rows) // _MAX_FRAMES + 1]
                samples[features.speakers[utterances[0]]] = features.frames[rows], pdfs[rows]
        if samples:
            transforms.update(
                zip(samples, _estimate(mixtures, list(samples.values())), strict=True)
            )

    def transformed(i: int) -> np.ndarray:
        w = transforms.get(features.speakers[i])
        return features[i] if w is None else _apply(w, features[i])

    return features.mapped(folder, features.frames.shape[1], transformed)


def _apply(w: np.ndarray, x: np.ndarray) -> np.ndarray:
    w = w.astype(np.float32)
    return x @ w[:, :-1].T + w[:, -1]


def _estimate(mixtures: Mixtures, samples: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Alternate between giving each frame its best Gaussian and fitting the transform to those."""
    precisions = (1 / mixtures.variances).astype(np.float32)
    scaled_means = (mixtures.means / mixtures.variances).astype(np.float32)
    dim = precisions.shape[1]
    transforms = np.tile(np.eye(dim, dim + 1), (len(samples), 1, 1))
    counts = np.array([len(x) for x, _ in samples])
    for _ in range(_ROUNDS):
        scatters, linear = [], []
        for w, (x, pdfs) in zip(transforms, samples, strict=True):
            best = mixtures.likeliest(_apply(w, x), pdfs)
            extended = np.pad(x, ((0, 0), (0, 1)), constant_values=1)
            scatters.append(weighted_scatters(extended, precisions[best]))
            linear.append(scaled_means[best].T @ extended)
        transforms = best_transforms(transforms, np.array(scatters), np.array(linear), counts)
    return transforms
