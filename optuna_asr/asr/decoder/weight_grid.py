"""Choosing the LM weight and the word penalty, on a grid that grows where the best is at an end."""

from collections.abc import Callable

from optuna_asr.asr.decoder.decode import Weights

_WEIGHT_FACTOR = 1.2  # from one LM weight to the next
_PENALTIES = (-8.0, -6.0, -4.0, -3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0)
_NO_PENALTY = _PENALTIES.index(0.0)

# A point of the grid is a number of steps from the search's own weight, and from no penalty.
_FIRST_WEIGHT_STEPS = range(-4, 5)
_FIRST_PENALTY_STEPS = range(-1, 4)
_ALL_WEIGHT_STEPS = range(-24, 25)
_ALL_PENALTY_STEPS = range(-_NO_PENALTY, len(_PENALTIES) - _NO_PENALTY)
_EXTENSION = 2  # steps, so that one tie does not end the growth


def best_weights(errors_under: Callable[[Weights], int], acoustic_scale: float) -> Weights:
    """Return the weights with the fewest errors. Of equals, the nearest to the search's own wins.

    Args:
        errors_under: Counts the errors on dev. It is called once for each point tried.
        acoustic_scale: The scale at which the lattices were made: one over their LM weight.
    """

    def weights_at(point: tuple[int, int]) -> Weights:
        weight_step, penalty_step = point
        lm_weight = round(_WEIGHT_FACTOR**weight_step / acoustic_scale, 3)
        return Weights(lm_weight, penalty=_PENALTIES[_NO_PENALTY + penalty_step])

    weight_steps = _FIRST_WEIGHT_STEPS
    penalty_steps = _FIRST_PENALTY_STEPS
    errors: dict[tuple[int, int], int] = {}
    while untried := [(w, p) for w in weight_steps for p in penalty_steps if (w, p) not in errors]:
        errors |= {point: errors_under(weights_at(point)) for point in untried}
        best = min(errors, key=lambda point: (errors[point], abs(point[0]), abs(point[1])))
        weight_steps = _extended(weight_steps, chosen=best[0], limits=_ALL_WEIGHT_STEPS)
        penalty_steps = _extended(penalty_steps, chosen=best[1], limits=_ALL_PENALTY_STEPS)
    return weights_at(best)


def _extended(steps: range, chosen: int, limits: range) -> range:
    if chosen == steps[0]:
        return range(max(steps.start - _EXTENSION, limits.start), steps.stop)
    if chosen == steps[-1]:
        return range(steps.start, min(steps.stop + _EXTENSION, limits.stop))
    return steps
