"""Deciding whether a command that does not say so prints its WER as a fraction."""

from dataclasses import replace
from typing import Any

from optuna_asr.terminal import Terminal
from optuna_asr.tuner.results import Evaluation, SplitScore
from optuna_asr.tuner.spec.options import Unit

TO_PERCENT = {"percent": 1, "fraction": 100}
_LARGEST_FRACTION = 1.5  # a model that has learned nothing has a WER near 1, and may pass it


def is_unsettled(evaluation: Evaluation) -> bool:
    return any(score and score.may_be_fraction for score in (evaluation.dev, evaluation.test))


def settle(
    evaluation: Evaluation, unit: Unit | None, terminal: Terminal
) -> tuple[Evaluation, Unit | None]:
    """Return an evaluation in percent, and the unit for the study's later results.

    The ``unit`` is guessed only once. Guessing for each result would let 1.6 win as 1.6%.
    """
    scores = {"dev": evaluation.dev, "test": evaluation.test}
    settled: dict[str, Any] = {}
    for split, score in scores.items():
        if score and score.may_be_fraction:
            unit = unit or _guess(score.wer, terminal)
            settled[split] = SplitScore(round(score.wer * TO_PERCENT[unit or "percent"], 10))
    return replace(evaluation, **settled), unit


def _guess(wer: float, terminal: Terminal) -> Unit | None:
    if wer == 0:  # the same in both units
        return None
    if not 0 < wer < _LARGEST_FRACTION:
        return "percent"
    terminal.say(
        f"The command's WER of {wer:g} is taken as a fraction, and shown in percent. "
        "If it is in percent already, add --metric-unit percent."
    )
    return "fraction"
