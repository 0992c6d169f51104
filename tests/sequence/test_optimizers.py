import numpy as np
import pytest
import torch
from problems import DEVICES, PHONES, Convolutional, Recurrent, enumerated_loss, problem

from optuna_asr.asr import sequence
from optuna_asr.asr.sequence import Reference, curvature, first_order, second_order
from optuna_asr.asr.sequence.cg import conjugate_gradients
from optuna_asr.asr.sequence.objective import frames_in

OPTIMIZERS = {
    "sgd": lambda o, b: sequence.Sgd(o, learning_rate=2.0, updates=30),
    "kronecker": lambda o, b: sequence.KroneckerNaturalGradient(o, learning_rate=0.3, updates=30),
    "frame": lambda o, b: sequence.NaturalGradient(o, fisher="frame"),
    "utterance": lambda o, b: sequence.NaturalGradient(o, fisher="utterance"),
    "hf": lambda o, b: sequence.HessianFree(o),
    "hf-exact": lambda o, b: sequence.HessianFree(o, hessian="exact"),
    "dsag-hf": lambda o, b: sequence.DsagHessianFree(o, b[1:]),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["mmi", "mpe", "smbr"])
def test_gradients_agree_with_finite_differences(name, device):
    objective, batches = problem(name, device, boost=0.1)
    origin, (_, gradient) = objective.position(), objective.gradient(batches)

    def loss(step):
        objective.move_to(origin + step)
        return objective.losses(batches).sum() / frames_in(batches)

    steps = 1e-6 * torch.eye(len(origin)).to(origin)
    differences = torch.stack([(loss(step) - loss(-step)) / (2 * step.sum()) for step in steps])
    assert gradient.norm() > 0.01
    torch.testing.assert_close(gradient, differences, rtol=0, atol=1e-8)


def dense(objective, batches, kind):
    """JᵀBJ a frame, from the whole Jacobian and from enumerated paths."""
    total, criterion = 0, objective.criterion
    mmi = sequence.Criterion("mmi", criterion.denominator, criterion.acoustic_scale)
    for batch in batches:
        for scores, said in zip(objective.model(batch.inputs), batch.references, strict=True):
            units = torch.eye(scores.numel()).to(scores).view(-1, *scores.shape)
            jacobian = torch.stack(
                [objective.backward(scores, u, retain_graph=True) for u in units]
            )
            x = scores.detach().requires_grad_()
            (r,) = torch.autograd.grad(enumerated_loss(mmi, x, said), x)
            inner = {
                "utterance": torch.outer(r.flatten(), r.flatten()),
                "frame": torch.block_diag(*(torch.outer(row, row) for row in r)),
                "hf-exact": torch.autograd.functional.hessian(
                    lambda x, said=said: enumerated_loss(criterion, x, said), x
                ).view(len(units), -1),
            }
            total += jacobian.T @ inner[kind] @ jacobian
    return total / frames_in(batches)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", [Convolutional, Recurrent])
@pytest.mark.parametrize("kind", ["utterance", "unstored", "frame", "hf-exact"])
def test_curvature_and_its_solution_agree_with_the_dense_matrix(kind, model, device, monkeypatch):
    if kind == "unstored":
        kind = monkeypatch.setattr(second_order, "_STORED_FLOATS", 0) or "utterance"
    objective, batches = problem("smbr", device, model)
    with objective.deterministic():
        wanted, (_, gradient) = dense(objective, batches, kind), objective.gradient(batches)
        matrix = OPTIMIZERS[kind](objective, batches).curvature(batches)
        assert isinstance(matrix, curvature.StoredFisher) == (
            kind == "utterance" and second_order._STORED_FLOATS > 0
        )
        torch.testing.assert_close(matrix(gradient), wanted @ gradient, rtol=1e-7, atol=1e-12)
        damping = 0.01 - 2 * min(float(torch.linalg.eigvalsh(wanted).min()), 0)
        step = matrix.steps(gradient, damping, 200)[-1]
    solution = -torch.linalg.solve(wanted + damping * torch.eye(len(wanted)).to(wanted), gradient)
    torch.testing.assert_close(step.delta, solution, rtol=1e-6, atol=1e-9)
    assert step.predicted == pytest.approx(float(gradient @ solution) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_each_iterate_of_cg_minimises_the_model_in_its_krylov_space(seed):
    root = torch.tensor(np.random.default_rng(seed).normal(size=(9, 8)))
    matrix, g = root[1:].T @ root[1:], root[0]
    damped, basis = matrix + 0.5 * torch.eye(8), [g]
    for step in conjugate_gradients(matrix.mv, g, 0.5, 4):
        q = torch.linalg.qr(torch.stack(basis, 1))[0]
        wanted = -q @ torch.linalg.solve(q.T @ damped @ q, q.T @ g)
        torch.testing.assert_close(step.delta, wanted)
        assert step.predicted == pytest.approx(float(g @ wanted + wanted @ damped @ wanted / 2))
        basis.append(damped @ basis[-1])
    assert len(basis) == 5


def test_cg_stops_at_negative_curvature_with_a_step_that_descends():
    g = torch.tensor([1.0, 0.1])
    for diagonal in ([2.0, -9.0], [-2.0, -9.0]):
        (step,) = conjugate_gradients(torch.tensor(diagonal).mul, g, 0.5, 5)
        assert step.delta @ g < 0


def test_dsag_with_one_subset_is_hf_and_without_sharpness_the_plain_mean():
    ends = []
    for make in (OPTIMIZERS["hf"], lambda o, b: sequence.DsagHessianFree(o, b, subsets=1)):
        objective, batches = problem()
        optimizer = make(objective, batches)
        for batch in batches * 2:
            optimizer.update([batch])
        ends.append(objective.position())
    torch.testing.assert_close(*ends)
    gradients = torch.randn(4, len(ends[0])).double()
    plain = sequence.DsagHessianFree(objective, batches, subsets=3, sharpness=0)
    sharp = sequence.DsagHessianFree(objective, batches, subsets=3, sharpness=1e6)
    for gradient in gradients:
        optimizer.update(batches)  # the held-out loss falls, so the latest gradient is the best
        means = plain.combine(gradient), sharp.combine(gradient)
    torch.testing.assert_close(means, (gradients[1:].mean(0), gradients[-1]))


@pytest.mark.parametrize("largest", [4096, 3])
def test_the_kronecker_step_solves_the_dense_kronecker_system(largest, monkeypatch):
    monkeypatch.setattr(first_order, "_LARGEST_FACTOR", largest)
    objective, batches = problem()
    optimizer = sequence.KroneckerNaturalGradient(
        objective, damping=0.2, momentum=0, weight_decay=0
    )
    seen = []
    for batch in batches:
        origin = objective.position()
        seen.append(objective.split(objective.gradient([batch])[1])[0].view(3, 6))
        optimizer.update([batch])

    def factor(old, new):
        total = 0.95 * old @ old.T + new @ new.T
        total = total.diag().diag() if len(total) > largest else total
        return total + 0.2 * total.diag().mean() * torch.eye(len(total))

    fisher = torch.kron(factor(*seen), factor(*(g.T for g in seen)))
    wanted = torch.linalg.solve(fisher, seen[1].flatten())
    wanted *= -0.003 / 4 / wanted.square().mean().sqrt()
    torch.testing.assert_close((objective.position() - origin)[:18], wanted)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("model", "name"), [(Convolutional, "smbr"), (Recurrent, "mmi")])
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_every_optimiser_trains_any_module(kind, model, name, device):
    objective, batches = problem(name, device, model, torch.float32)
    before, optimizer = objective.losses(batches).sum(), OPTIMIZERS[kind](objective, batches)
    objective.model.train()
    for _ in range(30):
        optimizer.update(batches, batches)
    assert objective.model.training
    objective.model.eval()
    assert objective.losses(batches).sum() < before * (0.75 if kind == "sgd" else 0.5)


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_an_utterance_too_short_for_its_phones_is_counted_and_harms_nothing(kind):
    objective, batches = problem()
    batches[1].references[0] = Reference(PHONES[[0, 1, 0]], 0.0, np.array([0, 2]))
    before = OPTIMIZERS[kind](objective, batches).update(batches, batches)
    assert before.isnan().tolist() == [False, False, False, True, False]
    assert objective.losses(batches).nansum() < before.nansum()


@pytest.mark.parametrize("poison", [torch.nan, torch.inf, 1e30])
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_no_update_leaves_the_weights_not_finite(kind, poison):
    objective, batches = problem(dtype=torch.float32)
    optimizer, clean = OPTIMIZERS[kind](objective, batches), batches[1:]
    objective.model.train()
    batches[0].inputs[0, 2] = poison
    for gradient, sample in ((batches, clean), (clean, batches)) * 2:
        optimizer.update(gradient, sample)
        assert all(x.isfinite().all() for x in objective.model.state_dict().values())
    before = objective.position()
    optimizer.update(clean, clean)
    assert not torch.equal(objective.position(), before)
