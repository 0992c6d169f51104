"""How a trial ended."""

import math
import signal
from dataclasses import dataclass
from typing import Self

from optuna.trial import TrialState

from optuna_asr.tuner.results import Evaluation
from optuna_asr.tuner.workers.task import Failure


@dataclass(frozen=True)
class Outcome:
    """How a trial ended.

    Attributes:
        reason: Why it has no ``evaluation``.
        too_costly: It lacked memory or time, which the samplers learn from.
        killed: A signal from outside ended it.
        interrupted: Its parameters are not to blame. It does not count, and is tried again.
        fatal: The error that ends the study.
    """

    state: TrialState
    evaluation: Evaluation | None = None
    reason: str | None = None
    too_costly: bool = False
    killed: bool = False
    interrupted: bool = False
    fatal: Exception | None = None

    @classmethod
    def of_evaluation(cls, evaluation: Evaluation) -> Self:
        if not math.isfinite(evaluation.dev.wer):
            return cls(TrialState.FAIL, reason=f"Its dev WER is {evaluation.dev.wer}.")
        return cls(TrialState.COMPLETE, evaluation)

    @classmethod
    def of_failure(cls, failure: Failure) -> Self:
        if failure.kind == "pruned":
            return cls(TrialState.PRUNED, reason=failure.reason)
        killed = failure.kind == "killed"
        # SIGKILL most often comes from a kernel that is short of memory.
        if failure.kind == "cut" or failure.number == signal.SIGKILL:
            return cls(TrialState.PRUNED, reason=failure.reason, too_costly=True, killed=killed)
        return cls(
            TrialState.FAIL,
            reason=failure.reason,
            killed=killed,
            interrupted=failure.kind not in ("error", "killed"),
            fatal=failure.fatal,
        )

    @classmethod
    def of_interruption(cls, reason: str, fatal: Exception | None = None) -> Self:
        return cls(TrialState.FAIL, reason=reason, interrupted=True, fatal=fatal)
