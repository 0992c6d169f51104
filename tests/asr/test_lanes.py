import numba
import numpy as np

from optuna_asr.asr.lanes import (
    LANES,
    exp_of_negative,
    load,
    log_of_count,
    maximum,
    splat,
    store,
    total,
)


def test_lanes_compute_what_numpy_does():
    @numba.njit
    def compute(x, exponentials, mixed):
        summed = 0.0
        for i in range(0, len(x), LANES):
            store(exponentials, i, exp_of_negative(load(x, i)))
            store(mixed, i, maximum(load(x, i) * splat(2) + splat(1), splat(0) - splat(3)))
            summed += total(load(mixed, i))
        return summed

    x = np.append(-np.geomspace(1e-6, 1e6, 100 * LANES - 2), [0, -np.inf]).astype(np.float32)
    exponentials, mixed = np.empty_like(x), np.empty_like(x)
    summed = compute(x, exponentials, mixed)
    np.testing.assert_allclose(exponentials, np.exp(x), rtol=0, atol=2e-5)
    np.testing.assert_array_equal(mixed, np.maximum(2 * x + 1, -3))
    np.testing.assert_allclose(summed, mixed.sum(), rtol=1e-5)


def test_the_logarithm_holds_over_its_range():
    @numba.njit
    def compute(x, out):
        for i in range(0, len(x), LANES):
            store(out, i, log_of_count(load(x, i)))

    x = np.geomspace(1, 500, 100 * LANES, dtype=np.float32)
    compute(x, out := np.empty_like(x))
    np.testing.assert_allclose(out, np.log(x), rtol=0, atol=1e-4)
