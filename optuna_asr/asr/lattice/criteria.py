"""Sequence criteria, as losses to minimise, with their gradients in the frame scores.

The denominator is lattice-free: one graph of all phone sequences, weighted by a phone bigram
(Povey et al., "Purely sequence-trained neural networks for ASR based on lattice-free MMI", 2016).
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.lattice.forward_backward import FrameGraph, forward_backward

Criterion = Literal["mmi", "mpe", "smbr"]


@dataclass(frozen=True)
class Reference:
    """What was said in one utterance.

    ``phones`` has the (onset, rest) pdfs of each phone, ``weight`` is that sequence's log weight in
    the denominator, and ``frames`` has the aligned pdf of each frame.
    """

    phones: np.ndarray
    weight: float
    frames: np.ndarray


def expand_phones(
    source: np.ndarray, target: np.ndarray, pdfs: np.ndarray, weight: np.ndarray, final: np.ndarray
) -> FrameGraph:
    """Replace each arc of a phone acceptor by its HMM: ``pdfs[arc, 0]``, then any ``[arc, 1]``."""
    rests, rest_of = np.unique(np.column_stack([target, pdfs[:, 1]]), axis=0, return_inverse=True)
    rest = len(final) + np.arange(len(rests))
    return FrameGraph(
        source=np.concatenate([source, source, rest, rest]),
        target=np.concatenate([target, rest[rest_of.ravel()], rest, rests[:, 0]]),
        pdf=np.concatenate([pdfs[:, 0], pdfs[:, 0], rests[:, 1], rests[:, 1]]),
        weight=np.concatenate([weight, weight, np.zeros(2 * len(rests))]),
        final=np.append(final, np.full(len(rests), -np.inf))[:, None],
    )


def mmi(
    scores: Tensor, denominator: FrameGraph, references: list[Reference]
) -> tuple[Tensor, Tensor]:
    """Return each utterance's -log P(its phones | audio), and the gradient of their sum.

    ``scores`` and the gradient are ``[frame, pdf, utterance]``. An utterance whose sums cannot be
    computed has a loss of NaN and a gradient of zero.
    """
    lengths = [len(reference.frames) for reference in references]
    counts = [len(reference.phones) for reference in references]
    # All numerators are one chain of phones: each reads its own pdfs and stops at its own length.
    n = max(counts)
    steps = np.arange(n)
    chain = expand_phones(
        steps, steps + 1, np.arange(2 * n).reshape(n, 2), np.zeros(n), np.zeros(n + 1)
    )
    chain = replace(chain, final=np.where(np.arange(2 * n + 1)[:, None] == counts, 0, -np.inf))
    pdfs = _columns([reference.phones.ravel() for reference in references], scores)
    pdfs = pdfs.expand(len(scores), -1, -1)
    unused = torch.arange(2 * n)[:, None] >= 2 * torch.tensor(counts)
    own = scores.gather(1, pdfs).double().masked_fill_(unused.to(scores.device), -torch.inf)

    num = forward_backward(chain, own, lengths)
    den = forward_backward(denominator, scores, lengths)
    valid = num.valid & den.valid
    weight = torch.tensor([reference.weight for reference in references]).to(num.log_total)
    loss = torch.where(valid, den.log_total - num.log_total - weight, torch.nan)
    gradient = den.occupancy.to(scores).scatter_add(1, pdfs, -num.occupancy.to(scores))
    return loss, gradient * valid


def expected_errors(
    scores: Tensor, denominator: FrameGraph, references: list[Reference], classes: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the expected number of wrong frames and its gradient, in the form of :func:`mmi`.

    A frame is right if its pdf has the same ``classes`` entry as the aligned one. A class a pdf
    gives sMBR; a class a phone gives the frame-level MPE that Kaldi has.
    """
    lengths = [len(reference.frames) for reference in references]
    aligned = _columns([reference.frames for reference in references], scores)
    aligned = torch.nn.functional.pad(aligned, (0, 0, 0, len(scores) - len(aligned)))
    wrong = (classes[:, None] != classes[aligned][:, None]).to(scores)
    den = forward_backward(denominator, scores, lengths, wrong)
    return torch.where(den.valid, den.mean, torch.nan), den.covariance.to(scores)


def _columns(sequences: list[np.ndarray], like: Tensor) -> Tensor:
    tensors = [torch.tensor(sequence, dtype=torch.long) for sequence in sequences]
    return torch.nn.utils.rnn.pad_sequence(tensors).to(like.device)
