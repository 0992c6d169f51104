"""Sequence-training problems small enough to enumerate."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from oracles import path_scores, paths

from optuna_asr.asr.sequence import Batch, Criterion, FrameGraph, Objective, Reference
from optuna_asr.asr.sequence.graph import expand_phones

CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=CUDA)]
PHONES, WEIGHTS = np.array([[0, 1], [2, 3]]), np.log([0.4, 0.6])
PDF_PHONES = np.array([0, 0, 1, 1])
LOOP = expand_phones(np.zeros(2, int), np.zeros(2, int), PHONES, WEIGHTS, np.zeros(1))


def random_graph(rng):
    source = np.repeat(np.arange(4), 3)
    final = rng.normal(size=(4, 1))
    final[1] = -np.inf
    return FrameGraph(
        source, rng.integers(0, 4, 12), rng.integers(0, 4, 12), rng.normal(size=12), final
    )


def reference(length, rng):
    said = rng.integers(0, 2, 2)
    frames = np.append(PHONES[said[0], [0] + [1] * (length - 2)], PHONES[said[1], 0])
    return Reference(PHONES[said], WEIGHTS[said].sum(), frames)


def enumerated_loss(criterion, scores, said, numerator=True):
    """One utterance's loss by its definition, differentiable in `scores[frame, pdf]`."""
    every = list(paths(LOOP, len(said.frames)))
    pdfs = np.array([path for path, _ in every])
    phone_errors = torch.tensor((PDF_PHONES[pdfs] != PDF_PHONES[said.frames]).sum(1)).to(scores)
    plain = path_scores(every, criterion.acoustic_scale * scores)
    boosted = plain + criterion.boost * phone_errors
    if criterion.smoothing:
        logits = scores[: len(said.frames)] + criterion.log_prior
        entropy = -logits.log_softmax(1)[range(len(logits)), said.frames].sum()
        rest = enumerated_loss(replace(criterion, smoothing=0), scores, said, numerator)
        return rest + criterion.smoothing * entropy
    if criterion.name == "mmi":
        right = [[p for p in path if p % 2 == 0] == list(said.phones[:, 0]) for path in pdfs]
        return boosted.logsumexp(0) - numerator * plain[right].logsumexp(0)
    pdf_errors = torch.tensor((pdfs != said.frames).sum(1)).to(scores)
    return boosted.softmax(0) @ (phone_errors if criterion.name == "mpe" else pdf_errors)


class Convolutional(torch.nn.Module):
    def __init__(self, width=3):
        super().__init__()
        self.first, self.last = torch.nn.Conv1d(2, width, 3, padding=1), torch.nn.Linear(width, 4)
        self.norm, self.dropout = torch.nn.BatchNorm1d(width), torch.nn.Dropout(0.1)

    def forward(self, x):
        return self.last(
            self.dropout(self.norm(self.first(x.transpose(1, 2)))).tanh().transpose(1, 2)
        )


class Recurrent(torch.nn.Module):
    def __init__(self, width=3):
        super().__init__()
        self.lstm, self.last = torch.nn.LSTM(2, width, batch_first=True), torch.nn.Linear(width, 4)
        self.unused = torch.nn.Parameter(torch.tensor(1.0))

    def forward(self, x):
        return self.last(self.lstm(x)[0])


def problem(name="mmi", device="cpu", model=Convolutional, dtype=torch.float64, boost=0.0):
    """A tiny network, and two batches of utterances whose inputs hint at their phones."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    def batch(*lengths):
        references = [reference(length, rng) for length in lengths]
        inputs = rng.normal(0, 0.5, (len(lengths), max(lengths) + 1, 2))
        for row, said in zip(inputs, references, strict=True):
            row[: len(said.frames)] += np.column_stack(np.divmod(said.frames, 2)) * 2 - 1
        return Batch(torch.tensor(inputs, device=device, dtype=dtype), references)

    criterion = Criterion(name, LOOP, 0.7, boost, PDF_PHONES)
    return Objective(model().to(device, dtype).eval(), criterion), [batch(5, 3, 4), batch(2, 4)]
