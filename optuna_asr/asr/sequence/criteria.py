"""Sequence criteria, as losses to minimise, with their derivatives in the frame scores.

The denominator is lattice-free: one graph of all phone sequences, weighted by a phone n-gram
(Povey et al., "Purely sequence-trained neural networks for ASR based on lattice-free MMI", 2016).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.sequence.forward_backward import Posteriors, forward_backward
from optuna_asr.asr.sequence.graph import FrameGraph, expand_phones

Name = Literal["mmi", "mpe", "smbr"]
Hessian = Literal["covariance", "covariance-blocks", "exact", "exact-blocks"]


@dataclass(frozen=True)
class Reference:
    """What was said in one utterance.

    ``phones`` has the (onset, rest) pdfs of each phone, ``weight`` is that sequence's log weight in
    the denominator, and ``frames`` has the aligned pdf of each frame.
    """

    phones: np.ndarray
    weight: float
    frames: np.ndarray


@dataclass(frozen=True)
class Criterion:
    """A loss of ``scores[utterance, frame, pdf]``: log-likelihoods, up to a constant a frame.

    ``mmi`` is -log P(the reference phones | audio). ``smbr`` is the expected number of frames whose
    pdf is not the aligned one, and ``mpe`` of those whose phone is not: Kaldi's frame-level MPE.
    ``boost`` is added to the log weight of a denominator path for each frame of a wrong phone.
    ``pdf_phones`` names each pdf's phone; without it, every pdf is its own. ``smoothing`` weighs in
    the cross-entropy of the aligned pdfs (Su et al., 2013), on scores + ``log_prior``.
    """

    name: Name
    denominator: FrameGraph
    acoustic_scale: float = 1.0
    boost: float = 0.0
    pdf_phones: np.ndarray | None = None
    smoothing: float = 0.0
    log_prior: Tensor | None = None
    backend: Callable[..., Posteriors] = forward_backward

    def __post_init__(self) -> None:
        if self.name not in get_args(Name):
            raise ValueError(f"name must be one of {get_args(Name)}, not {self.name!r}")

    def __call__(self, scores: Tensor, references: Sequence[Reference]) -> tuple[Tensor, Tensor]:
        """Return each utterance's loss, and the gradient of their sum.

        An utterance whose sums cannot be computed has a loss of NaN and a gradient of zero.
        """
        x = self.acoustic_scale * scores.detach()
        if self.name == "mmi":
            den, num = self._denominator(x, references), _Numerator(self, x, references)
            own = num.sums()
            weight = torch.tensor([r.weight for r in references], dtype=torch.float64)
            loss, valid = den.log_total - own.log_total - weight.to(x.device), den.valid & own.valid
            gradient = num.subtract(den.occupancy.to(x), own.occupancy)
        else:
            den = self._denominator(x, references, self._wrong(x, references, self.name == "mpe"))
            loss, valid, gradient = den.mean, den.valid, den.derivative.to(x)
        gradient *= self.acoustic_scale
        if self.smoothing:
            posteriors, aligned, inside = self._frame_posteriors(scores, references)
            chosen = posteriors.gather(2, aligned).clamp(min=1e-30)
            loss = loss - self.smoothing * chosen.log().masked_fill(~inside, 0).sum((1, 2))
            gradient.add_(posteriors.scatter_add_(2, aligned, -inside.to(x)), alpha=self.smoothing)
        if not valid.all():
            gradient[~valid] = 0
        return loss.masked_fill(~valid, torch.nan), gradient

    def hessian(
        self, scores: Tensor, references: Sequence[Reference], kind: Hessian
    ) -> Callable[[Tensor], Tensor]:
        """Return u ↦ B u, for the loss's Hessian B in the scores or a stand-in for it.

        The ``exact`` one is indefinite. The ``covariance`` of the denominator's pdfs is positive
        semidefinite, and is MMI's Hessian if the numerator has one path. ``-blocks`` keep only
        what couples a frame with itself, and need no pass over the graph for each product.
        """
        if kind not in get_args(Hessian):
            raise ValueError(f"hessian must be one of {get_args(Hessian)}, not {kind!r}")
        x = self.acoustic_scale * scores.detach()
        exact, blocks = kind.startswith("exact"), kind.endswith("blocks")
        risk = exact and self.name != "mmi"
        wrong = [self._wrong(x, references, self.name == "mpe")] if risk else []
        num = _Numerator(self, x, references) if exact and not risk else None
        den = self._denominator(x, references, *wrong)
        own = num and num.sums()
        valid = den.valid & own.valid if own else den.valid
        frames = self._frame_posteriors(scores, references)[0] if self.smoothing else None
        gamma, h = den.occupancy.to(x), den.derivative.to(x)
        if num and own and blocks:
            aligned = -num.subtract(torch.zeros_like(x), own.occupancy)

        def product(u: Tensor) -> Tensor:
            if not blocks:
                result = self._denominator(x, references, *wrong, u).derivative.to(x)
                result = num.subtract(result, num.sums(u).derivative) if num else result
            elif risk:
                result = _centred(h, gamma, u) - gamma * (h * u).sum(2, keepdim=True)
            else:
                result = _centred(gamma, gamma, u) - (_centred(aligned, aligned, u) if num else 0)
            result = self.acoustic_scale**2 * result
            if frames is not None:
                result += self.smoothing * _centred(frames, frames, u)
            return result.masked_fill_(~valid[:, None, None], 0)

        return product

    def _frame_posteriors(
        self, scores: Tensor, references: Sequence[Reference]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the softmax, zero past each end, the aligned pdfs, and a mask of frames."""
        logits = scores.detach() if self.log_prior is None else scores.detach() + self.log_prior
        aligned = _padded([r.frames + 1 for r in references], scores.shape[1])[..., None] - 1
        aligned = aligned.to(scores.device)
        return logits.softmax(2).masked_fill_(aligned < 0, 0), aligned.clamp(min=0), aligned >= 0

    def _denominator(
        self, x: Tensor, references: Sequence[Reference], *directions: Tensor
    ) -> Posteriors:
        if self.boost:
            x = self._wrong(x, references, by_phone=True).mul_(self.boost).add_(x)
        return self.backend(self.denominator, x, [len(r.frames) for r in references], *directions)

    def _wrong(self, x: Tensor, references: Sequence[Reference], by_phone: bool) -> Tensor:
        """Return 1 where a pdf, or its phone, differs from the aligned one."""
        known = by_phone and self.pdf_phones is not None
        classes = torch.tensor(self.pdf_phones if known else range(x.shape[2]), device=x.device)
        aligned = _padded([r.frames for r in references], x.shape[1]).to(x.device)
        return torch.ne(classes, classes[aligned][..., None], out=torch.empty_like(x))


class _Numerator:
    """All utterances' paths as one chain of phones: each reads its own pdfs and has its own end.

    It runs in float64, because the reference may lie far below the best path.
    """

    def __init__(self, criterion: Criterion, x: Tensor, references: Sequence[Reference]) -> None:
        counts = np.array([len(reference.phones) for reference in references])
        n = max(counts.max(), 1)
        steps, columns = np.arange(n), np.arange(2 * n)
        chain = expand_phones(steps, steps + 1, columns.reshape(n, 2), np.zeros(n), np.zeros(n + 1))
        ends = np.where(np.arange(2 * n + 1)[:, None] == counts, 0, -np.inf)
        self._chain, self._backend = replace(chain, final=ends), criterion.backend
        self._lengths = [len(reference.frames) for reference in references]
        pdfs = _padded([reference.phones.ravel() for reference in references], 2 * n)
        self._pdfs = pdfs.to(x.device)[:, None].expand(-1, x.shape[1], -1)
        unused = torch.tensor(columns >= 2 * counts[:, None, None], device=x.device)
        self._scores = self._own(x).masked_fill_(unused, -torch.inf)

    def sums(self, *directions: Tensor) -> Posteriors:
        return self._backend(self._chain, self._scores, self._lengths, *map(self._own, directions))

    def subtract(self, total: Tensor, own: Tensor) -> Tensor:
        """Take values in the chain's columns from ``total``, in place, at their pdfs."""
        return total.scatter_add_(2, self._pdfs, -own.to(total))

    def _own(self, values: Tensor) -> Tensor:
        return values.gather(2, self._pdfs).double()


def _centred(weights: Tensor, gamma: Tensor, u: Tensor) -> Tensor:
    """Return (diag(w) - w γᵀ) u, frame by frame."""
    return weights * (u - (gamma * u).sum(2, keepdim=True))


def _padded(sequences: Sequence[np.ndarray], width: int) -> Tensor:
    rows = np.zeros((len(sequences), width), np.int64)
    for row, sequence in zip(rows, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(rows)
