"""Acoustic look-ahead: how well each HMM state fits the frames that are still to come.

It is the cost of finishing the utterance if any phone could follow any other, with each state
scored by its phone's best pdf. The search adds it to a path's cost only to decide what to prune.
"""

import numpy as np

from optuna_asr.asr.kernel import FloatRows, Ints, OutFloatRows, kernel
from optuna_asr.asr.lanes import LANES, load, maximum, store

_WEIGHT = 2.0  # so free a path underestimates the cost
_PHONE_COST = 1.0  # stands for the language model


def look_ahead(
    blocks: np.ndarray, classes: np.ndarray, barred: np.ndarray, frames: int, scale: float
) -> np.ndarray:
    """Return ``ahead[t, class]``: the cost after frame ``t``, less that of being between phones.

    ``blocks`` holds every pdf's scores, as :meth:`Emissions.blocks` lays them out. A pdf's class is
    ``phone * states + state``. ``barred`` is infinite where a state cannot loop, or cannot exit.
    """
    states = barred.shape[1]
    best = np.full((len(blocks), (classes.max() // states + 1) * states * LANES), -1e9, np.float32)
    ahead = np.zeros((frames + 1, best.shape[1] // LANES), np.float32)
    _look_ahead(blocks, classes, barred, scale, _PHONE_COST, best, ahead)
    return _WEIGHT * ahead


@kernel
def _look_ahead(
    blocks: FloatRows,
    classes: Ints,
    barred: FloatRows,
    scale: float,
    phone_cost: float,
    best: OutFloatRows,
    ahead: OutFloatRows,
) -> None:
    states, count = barred.shape[1], ahead.shape[1]
    for block in range(len(blocks)):
        for pdf in range(len(classes)):
            at = block * best.shape[1] + classes[pdf] * LANES
            own = load(blocks, block * blocks.shape[1] + pdf * LANES)
            store(best, at, maximum(load(best, at), own))
    for t in range(len(ahead) - 2, 0, -1):
        row, between = ahead[t - 1], np.inf
        for c in range(count):
            row[c] = ahead[t, c] - scale * best[t // LANES, c * LANES + t % LANES]
        for c in range(0, count, states):
            between = min(between, row[c] + phone_cost)
        for first in range(0, count, states):
            for k in range(states):
                onward = row[first + k + 1] if k + 1 < states else np.inf
                row[first + k] = min(
                    min(row[first + k] + barred[0, k], onward) - between, barred[1, k]
                )
