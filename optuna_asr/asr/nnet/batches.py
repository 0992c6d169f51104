"""Reading network inputs from memory-mapped features, with distortions for training."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.nnet.network import STRIDE

BATCH_FRAMES = 24_000  # input frames in a batch of whole utterances, padding included
PAD_TO = 8  # output frames: oneDNN builds a kernel for each shape it meets


def by_length(features: Features, utterances: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of ``utterances`` of similar length."""
    lengths = features.lengths[utterances]
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(BATCH_FRAMES // max(lengths[order[0]], 1), 1)
        yield utterances[order[:size]]
        order = order[size:]


def output_frames(input_frames: int) -> int:
    return -(-input_frames // STRIDE)


def whole_utterances(features: Features, utterances: np.ndarray, context: int) -> Tensor:
    """Pad non-empty utterances with ``context`` output frames each side: their edges again."""
    first, end = features.offsets[utterances, None], features.offsets[utterances + 1, None]
    frames = -(-output_frames((end - first).max()) // PAD_TO) * PAD_TO
    steps = np.arange(-STRIDE * context, STRIDE * (frames + context))
    return torch.from_numpy(features.frames[np.clip(first + steps, first, end - 1)])


def tempos(count: int, strength: float, rng: np.random.Generator) -> np.ndarray:
    return 1 + strength * rng.uniform(-0.15, 0.15, count)


def distort(frames: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    """Give each sequence a random affine transform near the identity.

    It stands in for what speaker adaptation gets wrong on voices that training never heard.
    """
    batch, _, dim = frames.shape
    noise = 0.25 * strength * rng.standard_normal((batch, dim + 1, dim), dtype=np.float32)
    transform = torch.from_numpy(noise).to(frames)
    return torch.baddbmm(frames + transform[:, -1:], frames, transform[:, :-1], alpha=dim**-0.5)
