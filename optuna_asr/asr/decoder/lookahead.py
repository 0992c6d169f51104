"""Acoustic look-ahead: how well each HMM state fits the frames that are still to come.

It is the cost of finishing the utterance in a free phone loop, where each HMM state is scored by
the best of its pdfs. The search adds it to a path's cost only to decide what to prune.
"""

import numpy as np

from optuna_asr.asr.kernel import FloatRows, Ints, OutFloatRows, kernel
from optuna_asr.asr.lanes import LANES, load, maximum, store

# The rows of an array of transition costs.
SELF_LOOP = 0
EXIT = 1

_WEIGHT = 2.0  # above 1, because a free phone loop underestimates the true cost
_PHONE_COST = 1.0  # of entering a phone; it stands in for the language model


def look_ahead(
    blocks: np.ndarray, classes: np.ndarray, transition_cost: np.ndarray, frames: int, scale: float
) -> np.ndarray:
    """Return the ``[frames + 1, classes]`` look-ahead costs of an utterance.

    Entry ``[t, c]`` estimates the cost of the frames after ``t``, for a path that is in class ``c``
    at frame ``t``. It is relative to that of a path whose phone ends at frame ``t``.

    Args:
        blocks: Every pdf's scores, from :meth:`Emissions.all_scores`.
        classes: Each pdf's class, which is ``phone * states + state``.
        transition_cost: ``[2, states]`` with the rows ``SELF_LOOP`` and ``EXIT``. The costs
            are 0 where the topology allows the transition, and infinite where it does not.
        frames: The number of frames.
        scale: The acoustic scale.
    """
    n_states = transition_cost.shape[1]
    n_phones = classes.max() // n_states + 1
    n_classes = n_phones * n_states
    class_scores = np.full((len(blocks), n_classes * LANES), -1e9, np.float32)
    future_cost = np.zeros((frames + 1, n_classes), np.float32)
    _look_ahead(blocks, classes, transition_cost, scale, _PHONE_COST, class_scores, future_cost)
    return _WEIGHT * future_cost


@kernel
def _look_ahead(
    pdf_scores: FloatRows,
    classes: Ints,
    transition_cost: FloatRows,
    acoustic_scale: float,
    phone_cost: float,
    class_scores: OutFloatRows,
    future_cost: OutFloatRows,
) -> None:
    """Fill ``future_cost`` by a Viterbi pass from the last frame back to the first."""
    n_states = transition_cost.shape[1]
    n_classes = future_cost.shape[1]

    # A class scores as well as its best pdf.
    for block in range(len(pdf_scores)):
        for pdf in range(len(classes)):
            offset = block * class_scores.shape[1] + classes[pdf] * LANES
            scores = load(pdf_scores, block * pdf_scores.shape[1] + pdf * LANES)
            store(class_scores, offset, maximum(load(class_scores, offset), scores))

    for t in range(len(future_cost) - 2, 0, -1):
        # Row t - 1 first holds the cost of spending frame t in each class, and going on from there.
        cost = future_cost[t - 1]
        for c in range(n_classes):
            score = class_scores[t // LANES, c * LANES + t % LANES]
            cost[c] = future_cost[t, c] - acoustic_scale * score

        new_phone_cost = np.inf
        for first_state in range(0, n_classes, n_states):
            new_phone_cost = min(new_phone_cost, cost[first_state] + phone_cost)

        # From frame t - 1, a path can loop, advance to the next state, or exit to a new phone.
        for first_state in range(0, n_classes, n_states):
            for k in range(n_states):
                c = first_state + k
                advance_cost = cost[c + 1] if k + 1 < n_states else np.inf
                loop_cost = cost[c] + transition_cost[SELF_LOOP, k]
                same_phone_cost = min(loop_cost, advance_cost)
                cost[c] = min(same_phone_cost - new_phone_cost, transition_cost[EXIT, k])
