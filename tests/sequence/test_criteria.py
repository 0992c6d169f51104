from dataclasses import replace

import numpy as np
import pytest
import torch
from problems import DEVICES, LOOP, PDF_PHONES, enumerated_loss, reference

from optuna_asr.asr.sequence import Criterion

pytestmark = [
    pytest.mark.parametrize("device", DEVICES),
    pytest.mark.parametrize(
        ("name", "boost"), [("mmi", 0), ("mmi", 0.4), ("mpe", 0), ("smbr", 0.2)]
    ),
]


@pytest.fixture
def case(name, boost, device):
    rng = np.random.default_rng(0)
    scores, u = torch.tensor(2 * rng.normal(size=(2, 3, 6, 4)), device=device)
    said = [reference(length, rng) for length in (5, 3, 2)]
    smoothing, log_prior = boost / 2, u[0, 0].log_softmax(0)
    return Criterion(name, LOOP, 0.7, boost, PDF_PHONES, smoothing, log_prior), scores, u, said


def test_loss_and_gradient_agree_with_enumeration(case):
    criterion, scores, _, said = case
    pairs = zip(scores.requires_grad_(), said, strict=True)
    wanted = torch.stack([enumerated_loss(criterion, *pair) for pair in pairs])
    loss, gradient = criterion(scores, said)
    torch.testing.assert_close(loss, wanted, rtol=0, atol=1e-11)
    torch.testing.assert_close(gradient, torch.autograd.grad(wanted.sum(), scores)[0])


@pytest.mark.parametrize("kind", ["exact", "exact-blocks", "covariance", "covariance-blocks"])
def test_each_hessian_agrees_with_autograd_through_enumeration(case, kind):
    criterion, scores, u, said = case
    exact = kind.startswith("exact")
    found = criterion.hessian(scores, said, kind)(u)
    for b in range(len(said)):

        def loss(x, b=b):
            return enumerated_loss(
                criterion if exact else replace(criterion, name="mmi"), x, said[b], exact
            )

        matrix = torch.autograd.functional.hessian(loss, scores[b])
        if kind.endswith("blocks"):
            matrix = matrix * torch.eye(6).to(matrix)[:, None, :, None]
        torch.testing.assert_close(found[b], (matrix * u[b]).sum((2, 3)), rtol=0, atol=1e-10)
        assert exact or torch.linalg.eigvalsh(matrix.view(24, 24)).min() > -1e-12
