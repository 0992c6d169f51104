"""Optuna's own tests for samplers, and the cost of importing ours."""

import functools
import subprocess
import sys

import pytest
from optuna.testing import pytest_samplers as suite

from optuna_asr.search import CMAESSampler, GPEISampler


class TestSamplers(
    suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.SingleOnlySamplerTestCase
):
    @pytest.fixture(params=[GPEISampler, CMAESSampler])
    def sampler(self, request):
        return functools.partial(request.param, seed=0)


def test_sampling_loads_no_heavy_library():
    script = """
import sys, optuna
from optuna_asr.search import CMAESSampler, GPEISampler
for sampler in (CMAESSampler(), GPEISampler()):
    optuna.create_study(sampler=sampler).optimize(lambda t: t.suggest_float("x", 0, 1), 6)
assert not {"torch", "numba", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
