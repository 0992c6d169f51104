"""Distributions as the unit cube, and conditional parameters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from optuna_asr.search.conditions import Conditions
from optuna_asr.search.space import Space, row_keys

counts = st.integers(1, 50)
distributions = st.one_of(
    st.builds(
        lambda a, n, s: IntDistribution(a - 25, a - 25 + n * s, step=s), counts, counts, counts
    ),
    st.builds(lambda a, n: IntDistribution(a, a + n**3, log=True), counts, counts),
    st.builds(lambda a, n: FloatDistribution(-a, n / 7), counts, counts),
    st.builds(lambda a, n: FloatDistribution(10.0**-a, n, log=True), counts, counts),
    st.builds(lambda n: FloatDistribution(0, n / 10, step=0.1), counts),
    st.builds(lambda n: CategoricalDistribution([None, "a", *range(n - 1)]), counts),
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(distributions, st.floats(-1, 2))
def test_any_point_decodes_to_an_allowed_value_and_back(distribution, unit):
    space = Space({"x": distribution})
    point = space.snap(np.array([[unit]]))
    params = space.decode(point[0])
    assert distribution._contains(distribution.to_internal_repr(params["x"]))
    np.testing.assert_allclose(space.encode([params]), point, atol=1e-12)


def test_every_integer_has_an_equal_share_of_the_axis():
    space = Space({"n": IntDistribution(2, 8, step=2)})
    values = [space.decode(point)["n"] for point in (np.arange(400)[:, None] + 0.5) / 400]
    assert [values.count(n) for n in (2, 4, 6, 8)] == [100] * 4


def test_grid_lists_each_point_once():
    space = Space({"n": IntDistribution(1, 9, log=True), "c": CategoricalDistribution("abc")})
    assert len(set(row_keys(space.grid()))) == space.size == 27


@pytest.mark.parametrize("choices", ["ab", "abcd"])
def test_choices_are_equally_far_apart(choices):
    space = Space({"c": CategoricalDistribution(choices)})
    x = space.features(space.grid())
    distances = np.linalg.norm(x[:, None] - x, axis=-1)[np.triu_indices(len(x), 1)]
    np.testing.assert_allclose(distances, 0.35)


def test_nested_and_numeric_conditions_are_learned():
    unit = FloatDistribution(0, 1)
    space = Space(
        {
            "optimizer": CategoricalDistribution(["ng", "sgd", "none"]),
            "layers": IntDistribution(1, 4),
            "schedule": CategoricalDistribution(["flat", "decay"]),
            "decay": unit,
            "third_width": unit,
        }
    )

    def asked(params):
        present = {
            "schedule": params["optimizer"] == "sgd",
            "decay": params["optimizer"] == "sgd" and params["schedule"] == "decay",
            "third_width": params["layers"] >= 3,
        }
        return {name: value for name, value in params.items() if present.get(name, True)}

    points = space.snap(np.random.default_rng(0).random((200, 5)))
    truth = space.encode([asked(space.decode(point)) for point in points])
    np.testing.assert_allclose(Conditions(space, truth[:40]).apply(points), truth)
