"""Sequence training: the expected word errors over n-best lists (Prabhavalkar and others, 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from optuna_asr.asr.cores import on_free_cores
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.device import flushing_denormals, seeded
from optuna_asr.asr.pretrained import train
from optuna_asr.asr.pretrained.examples import Examples
from optuna_asr.asr.pretrained.network import Network, States
from optuna_asr.asr.pretrained.source import Weights
from optuna_asr.asr.pretrained.train import Example
from optuna_asr.asr.progress import Report, ends_part
from optuna_asr.asr.sequence.first_order import KroneckerNaturalGradient
from optuna_asr.asr.sequence.objective import Loss

_READINGS = 4  # of each list, besides the reference
_SCALE = 0.5  # of the log probabilities: at 1, nearly all of a list's weight is on one reading
_SMOOTHING = 0.05  # the weight of the reference's own loss
_REPORTS = 10


@dataclass(frozen=True)
class SequenceTraining:
    """The settings of sequence training.

    Attributes:
        optimizer: Natural gradient by Kronecker factors, or AdamW.
        passes: How often the speech is gone through.
        learning_rate: The peak. For both optimisers it is about four times a weight's usual step.
        adapter_rank: As in fine-tuning.
        seed: Seeds the batches and the adapters.
    """

    optimizer: Literal["ng", "adamw"]
    passes: float
    learning_rate: float
    adapter_rank: int = 0
    seed: int = 0


class NBest(NamedTuple):
    """An utterance's reference and its rivals, with the word errors of each."""

    targets: list[tuple[int, ...]]
    errors: list[int]


def expected_errors(losses: Tensor, lists: Sequence[NBest]) -> Tensor:
    """Return each list's expected word errors.

    ``losses`` is ``[lists, readings]``: minus log probabilities, with anything after a list's end.
    """
    errors = [losses.new_tensor(n_best.errors) for n_best in lists]
    padded = nn.utils.rnn.pad_sequence(errors, batch_first=True, padding_value=-1)
    posteriors = (-_SCALE * losses).masked_fill(padded < 0, -torch.inf).softmax(1)
    return (posteriors * padded).sum(1)


class _Risk(Loss):
    """The expected errors per token. The lists are made anew for each batch."""

    def __init__(self, network: Network, layers: nn.ModuleList, rules: TextRules) -> None:
        super().__init__(network.model)
        self._network = network
        self._layers = layers
        self._rules = rules

    def of(self, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Return each utterance's expected errors, and the loss."""
        network = self._network
        with network.low_precision():
            top = network.through(self._layers, train.states_of(batch, network, masking=0.0))
        lists = self._lists(batch, top)
        size = max(len(n_best.targets) for n_best in lists)
        targets = [
            t for n_best in lists for t in n_best.targets + [()] * (size - len(n_best.targets))
        ]
        with network.low_precision():
            losses = network.losses(top, targets).view(len(batch), size)
        risks = expected_errors(losses, lists)
        total = risks.sum() + _SMOOTHING * losses[:, 0].sum()
        return risks.detach(), total / sum(len(example.tokens) + 1 for example in batch)

    def _lists(self, batch: Sequence[Example], top: States) -> list[NBest]:
        utterances = zip(top.vectors.detach(), top.lengths.tolist(), strict=True)
        prepared = [self._network.prepare(vectors[:length]) for vectors, length in utterances]
        found = self._network.search(prepared, _READINGS, lm=None)
        lists = []
        for example, hypotheses in zip(batch, found, strict=True):
            reference = self._rules.words_of(example.text)
            rivals = [h for h in hypotheses if h.tokens != example.tokens][:_READINGS]
            errors = [count_errors(reference, self._rules.words_of(h.text)) for h in rivals]
            lists.append(NBest([example.tokens, *(h.tokens for h in rivals)], [0, *errors]))
        return lists

    def gradient(self, batches: Sequence[Example]) -> tuple[Tensor, Tensor]:
        risks, loss = self.of(batches)
        return risks, self.backward(loss, torch.ones_like(loss))


def train_sequences(
    network: Network,
    examples: Examples,
    rules: TextRules,
    settings: SequenceTraining,
    *,
    report: Report,
) -> Weights:
    """Go on training the head, and the layers that ``examples`` have not been through."""
    rng = np.random.default_rng(settings.seed)
    layers = network.layers[examples.layers :]
    modules = [*layers, *network.head]
    batches = train.epochs_of_batches(network, [examples], settings.passes, rng)
    steps = len(batches)
    rate = settings.learning_rate * (train.ADAPTER_RATE if settings.adapter_rank else 1)
    with seeded(settings.seed, str(network.device)), flushing_denormals():
        with train.trainable(network, modules, settings.adapter_rank):
            risk = _Risk(network, layers, rules)
            if settings.optimizer == "ng":
                natural_gradient = KroneckerNaturalGradient(
                    risk, learning_rate=rate, updates=steps, weight_decay=0.0
                )
            else:
                adamw = train.adamw({rate: risk.parameters})
            means = []
            for step, batch in on_free_cores(enumerate(batches, start=1)):
                if settings.optimizer == "ng":
                    risks = natural_gradient.update(batch)
                else:
                    risks, loss = risk.of(batch)
                    loss.backward()
                    train.descend(adamw, progress=(step - 0.5) / steps)
                means.append(risks.mean())
                if ends_part(step, steps, _REPORTS):
                    report(step, steps, expected_errors=train.finite_mean(means))
                    means.clear()
        return train.weights_of(network, modules)
