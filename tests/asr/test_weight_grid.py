import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.asr.decoder.decode import Weights
from optuna_asr.asr.decoder.weight_grid import best_weights


@given(st.integers(-20, 20), st.sampled_from([-6.0, -2.0, -0.5, 0.0, 1.0, 2.0, 4.0]))
def test_the_grid_grows_until_the_best_lies_inside_it(step, penalty):
    best = Weights(round(12 * 1.2**step, 3), penalty)
    tried = []

    def errors_under(weights):
        tried.append(weights)
        distance = abs(math.log(weights.lm_weight / best.lm_weight)) + abs(
            weights.penalty - penalty
        )
        return round(100 * distance)

    assert best_weights(errors_under, acoustic_scale=1 / 12) == best
    assert min(w.lm_weight for w in tried) < best.lm_weight < max(w.lm_weight for w in tried)
    assert min(w.penalty for w in tried) < penalty < max(w.penalty for w in tried)
    assert len(set(tried)) == len(tried)


def test_a_tie_goes_to_the_searchs_own_weight():
    assert best_weights(lambda weights: 7, acoustic_scale=0.5) == Weights(2.0, 0.0)


def test_growth_ends():
    best = best_weights(lambda weights: -round(100 * (weights.lm_weight + weights.penalty)), 1.0)
    assert (best.lm_weight, best.penalty) == (pytest.approx(1.2**24, abs=0.01), 8.0)
