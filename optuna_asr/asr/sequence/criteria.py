"""Sequence criteria, as losses to minimise, with their derivatives with respect to frame scores.

The denominator is lattice-free: one graph of all phone sequences, weighted by a phone n-gram
(Povey et al., "Purely sequence-trained neural networks for ASR based on lattice-free MMI", 2016).

Scores and their derivatives are ``[batch, frames, pdfs]``. γ is the occupancy of a pdf in a frame.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.sequence.forward_backward import Posteriors, forward_backward
from optuna_asr.asr.sequence.graph import FrameGraph, expand_phones

Name = Literal["mmi", "mpe", "smbr"]
Hessian = Literal["covariance", "covariance-blocks", "exact", "exact-blocks"]


@dataclass(frozen=True)
class Reference:
    """The supervision of one utterance: its phone sequence and its frame alignment.

    Args:
        phones: ``[phones, 2]``: for each phone, the pdf of its first frame and that of the rest.
        weight: The log weight of that phone sequence in the denominator graph, as
            :func:`phone_ngram` returns it. It shifts the MMI loss, and does not affect gradients.
        frames: ``[frames]``: the aligned pdf of each frame. Its length is the utterance's.
    """

    phones: np.ndarray
    weight: float
    frames: np.ndarray


class _ScaledHessian(NamedTuple):
    """A Hessian with respect to the scaled scores, and the utterances for which it is valid."""

    multiply: Callable[[Tensor], Tensor]
    valid: Tensor


@dataclass(frozen=True)
class Criterion:
    """A sequence-level loss of frame scores: MMI, MPE or sMBR.

    The scores are log-likelihoods, to which any constant may be added in each frame.

    Args:
        name: ``"mmi"`` is -log P(the reference phones | audio). ``"smbr"`` is the expected number
            of frames whose pdf is not the aligned one. ``"mpe"`` is the expected number whose
            phone is not, which is Kaldi's frame-level MPE.
        denominator: The graph of all competing paths, as from :func:`phone_ngram`.
        acoustic_scale: The weight of the scores against the graph's weights.
        boost: Added to a denominator path's log weight for each frame with the wrong phone.
        pdf_phones: Each pdf's phone, for MPE and boosting. By default, each pdf counts as a phone.
        smoothing: The weight of an added frame-level cross-entropy against the aligned pdfs
            (Su et al., 2013).
        log_prior: ``[pdfs]``: added to the scores to make the logits of that cross-entropy.
        backend: The implementation of forward-backward, such as :func:`k2_forward_backward`.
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
        """Return each utterance's loss, and the gradient of their sum with respect to ``scores``.

        If forward-backward fails for an utterance, as when it is too short for its phones, its
        loss is NaN and its gradient is zero.

        Args:
            scores: ``[batch, frames, pdfs]``, padded to the longest utterance or beyond.
            references: One for each utterance.
        """
        scaled = self.acoustic_scale * scores.detach()
        if self.name == "mmi":
            den = self._denominator_pass(scaled, references)
            numerator = _Numerator(self.backend, scaled, references)
            num = numerator.forward_backward()
            graph_weights = torch.tensor([r.weight for r in references], dtype=torch.float64)
            loss = den.log_total - num.log_total - graph_weights.to(scaled.device)
            gradient = numerator.subtract_from(den.occupancy.to(scaled), num.occupancy)
            valid = den.valid & num.valid
        else:
            errors = self._frame_errors(scaled, references, by_phone=self.name == "mpe")
            den = self._denominator_pass(scaled, references, errors)
            loss = den.mean
            gradient = den.derivative.to(scaled)
            valid = den.valid
        gradient *= self.acoustic_scale

        if self.smoothing:
            posteriors, aligned_pdfs, is_frame = self._frame_posteriors(scores, references)
            aligned_posteriors = posteriors.gather(2, aligned_pdfs).clamp(min=1e-30)
            log_posterior = aligned_posteriors.log().masked_fill(~is_frame, 0).sum((1, 2))
            loss = loss - self.smoothing * log_posterior
            # The cross-entropy's gradient is the softmax, less 1 at the aligned pdf.
            cross_entropy_gradient = posteriors.scatter_add_(2, aligned_pdfs, -is_frame.to(scaled))
            gradient.add_(cross_entropy_gradient, alpha=self.smoothing)

        if not valid.all():
            gradient[~valid] = 0
        return loss.masked_fill(~valid, torch.nan), gradient

    def hessian(
        self, scores: Tensor, references: Sequence[Reference], kind: Hessian
    ) -> Callable[[Tensor], Tensor]:
        """Return the function u ↦ B u, where B is the loss's Hessian or an approximation of it.

        The Hessian is with respect to ``scores``, and u has the shape of ``scores``.

        Args:
            scores: ``[batch, frames, pdfs]``.
            references: One for each utterance.
            kind: ``"exact"`` is the Hessian itself, which is indefinite. ``"covariance"`` is the
                covariance of the pdfs on the denominator's paths. That is positive semidefinite,
                and is MMI's Hessian if the numerator has only one path. With ``"-blocks"``, either
                keeps only its diagonal block for each frame, so that a product needs no pass over
                the graph.
        """
        if kind not in get_args(Hessian):
            raise ValueError(f"hessian must be one of {get_args(Hessian)}, not {kind!r}")
        scaled = self.acoustic_scale * scores.detach()
        block_diagonal = kind.endswith("blocks")
        if kind.startswith("covariance"):
            hessian = self._denominator_covariance(scaled, references, block_diagonal)
        elif self.name == "mmi":
            hessian = self._mmi_hessian(scaled, references, block_diagonal)
        else:
            hessian = self._expected_error_hessian(scaled, references, block_diagonal)

        posteriors = None
        if self.smoothing:
            posteriors, _, _ = self._frame_posteriors(scores, references)

        def multiply(u: Tensor) -> Tensor:
            product = self.acoustic_scale**2 * hessian.multiply(u)
            if posteriors is not None:
                product += self.smoothing * _frame_covariance(posteriors, u)
            return product.masked_fill_(~hessian.valid[:, None, None], 0)

        return multiply

    def _denominator_covariance(
        self, scaled: Tensor, references: Sequence[Reference], block_diagonal: bool
    ) -> _ScaledHessian:
        """Return the Hessian of the denominator's log Z, which is the covariance of its pdfs."""
        den = self._denominator_pass(scaled, references)
        gamma = den.occupancy.to(scaled)

        def multiply(u: Tensor) -> Tensor:
            if block_diagonal:
                return _frame_covariance(gamma, u)
            return self._denominator_pass(scaled, references, u).derivative.to(scaled)

        return _ScaledHessian(multiply, den.valid)

    def _mmi_hessian(
        self, scaled: Tensor, references: Sequence[Reference], block_diagonal: bool
    ) -> _ScaledHessian:
        """Return MMI's Hessian: the denominator's covariance, less the numerator's."""
        den_covariance = self._denominator_covariance(scaled, references, block_diagonal)
        numerator = _Numerator(self.backend, scaled, references)
        num = numerator.forward_backward()
        if block_diagonal:
            num_gamma = -numerator.subtract_from(torch.zeros_like(scaled), num.occupancy)

        def multiply(u: Tensor) -> Tensor:
            den_product = den_covariance.multiply(u)
            if block_diagonal:
                return den_product - _frame_covariance(num_gamma, u)
            return numerator.subtract_from(den_product, numerator.forward_backward(u).derivative)

        return _ScaledHessian(multiply, den_covariance.valid & num.valid)

    def _expected_error_hessian(
        self, scaled: Tensor, references: Sequence[Reference], block_diagonal: bool
    ) -> _ScaledHessian:
        """Return the Hessian of MPE or sMBR."""
        errors = self._frame_errors(scaled, references, by_phone=self.name == "mpe")
        den = self._denominator_pass(scaled, references, errors)
        gamma = den.occupancy.to(scaled)
        gradient = den.derivative.to(scaled)

        def multiply(u: Tensor) -> Tensor:
            if block_diagonal:
                # With the gradient h, a frame's block is diag(h) - h γᵀ - γ hᵀ.
                return gradient * (u - _frame_dot(gamma, u)) - gamma * _frame_dot(gradient, u)
            return self._denominator_pass(scaled, references, errors, u).derivative.to(scaled)

        return _ScaledHessian(multiply, den.valid)

    def _frame_posteriors(
        self, scores: Tensor, references: Sequence[Reference]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the terms of the frame-level cross-entropy, which are all zero in the padding.

        They are each frame's softmax, its aligned pdf, and whether it is inside its utterance.
        The last two are ``[batch, frames, 1]``.
        """
        logits = scores.detach()
        if self.log_prior is not None:
            logits = logits + self.log_prior
        aligned_pdfs = _padded([r.frames for r in references], width=scores.shape[1], fill=-1)
        aligned_pdfs = aligned_pdfs[..., None].to(scores.device)
        is_padding = aligned_pdfs < 0
        posteriors = logits.softmax(2).masked_fill_(is_padding, 0)
        return posteriors, aligned_pdfs.clamp(min=0), ~is_padding

    def _denominator_pass(
        self, scaled: Tensor, references: Sequence[Reference], *directions: Tensor
    ) -> Posteriors:
        """Run forward-backward over the denominator, with boosting."""
        if self.boost:
            errors = self._frame_errors(scaled, references, by_phone=True)
            scaled = errors.mul_(self.boost).add_(scaled)
        lengths = [len(reference.frames) for reference in references]
        return self.backend(self.denominator, scaled, lengths, *directions)

    def _frame_errors(
        self, scaled: Tensor, references: Sequence[Reference], by_phone: bool
    ) -> Tensor:
        """Return a tensor like ``scaled``: 1 where a pdf, or its phone, is not the aligned one."""
        _, n_frames, n_pdfs = scaled.shape
        if by_phone and self.pdf_phones is not None:
            classes = torch.tensor(self.pdf_phones, device=scaled.device)
        else:
            classes = torch.tensor(range(n_pdfs), device=scaled.device)
        aligned_pdfs = _padded([r.frames for r in references], width=n_frames).to(scaled.device)
        aligned_classes = classes[aligned_pdfs][..., None]
        return torch.ne(classes, aligned_classes, out=torch.empty_like(scaled))


class _Numerator:
    """Forward-backward over each utterance's reference phones, with any durations.

    The whole batch shares one graph: a chain of as many phones as the longest reference has. Phone
    i of the chain reads the *columns* 2i and 2i + 1, into which each utterance copies the scores of
    its own i-th phone's pdfs. Each utterance has its own final state.

    It runs in float64, because the reference may score far below the best path.
    """

    def __init__(
        self, backend: Callable[..., Posteriors], scores: Tensor, references: Sequence[Reference]
    ) -> None:
        self._backend = backend
        self._lengths = [len(reference.frames) for reference in references]

        phone_counts = np.array([len(reference.phones) for reference in references])
        chain_length = max(phone_counts.max(), 1)
        positions = np.arange(chain_length)
        columns = np.arange(2 * chain_length)
        chain = expand_phones(
            source=positions,
            target=positions + 1,
            pdfs=columns.reshape(chain_length, 2),
            weight=np.zeros(chain_length),
            final=np.zeros(chain_length + 1),
        )
        states = np.arange(len(chain.final))  # state i is reached after i phones
        self._chain = replace(chain, final=np.where(states[:, None] == phone_counts, 0, -np.inf))

        pdfs = _padded([reference.phones.ravel() for reference in references], width=len(columns))
        self._column_pdfs = pdfs.to(scores.device)[:, None].expand(-1, scores.shape[1], -1)
        is_unused = torch.tensor(columns >= 2 * phone_counts[:, None, None], device=scores.device)
        self._scores = self._to_columns(scores).masked_fill_(is_unused, -torch.inf)

    def forward_backward(self, *directions: Tensor) -> Posteriors:
        """Return the posteriors. ``directions`` are indexed by pdf, and the results by column."""
        column_directions = [self._to_columns(direction) for direction in directions]
        return self._backend(self._chain, self._scores, self._lengths, *column_directions)

    def subtract_from(self, by_pdf: Tensor, by_column: Tensor) -> Tensor:
        """Subtract each column's values from its pdf's, in place, and return ``by_pdf``."""
        return by_pdf.scatter_add_(2, self._column_pdfs, -by_column.to(by_pdf))

    def _to_columns(self, by_pdf: Tensor) -> Tensor:
        return by_pdf.gather(2, self._column_pdfs).double()


def _frame_dot(a: Tensor, b: Tensor) -> Tensor:
    """Return the ``[batch, frames, 1]`` dot products over the pdfs."""
    return (a * b).sum(2, keepdim=True)


def _frame_covariance(gamma: Tensor, u: Tensor) -> Tensor:
    """Return (diag(γ) - γ γᵀ) u in each frame: the covariance of that frame's pdf, times u."""
    return gamma * (u - _frame_dot(gamma, u))


def _padded(sequences: Sequence[np.ndarray], width: int, fill: int = 0) -> Tensor:
    """Return the sequences as the rows of an integer tensor, each padded with ``fill``."""
    rows = np.full((len(sequences), width), fill, np.int64)
    for row, sequence in zip(rows, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(rows)
