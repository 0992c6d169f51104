"""Naming the utterances that a stage could not use."""

import sys
from collections.abc import Iterable

from optuna_asr.asr.data.features import Features
from optuna_asr.flow import workdir

_SHOWN = 5


def name_skipped(features: Features, indices: Iterable[int], what: str) -> int:
    """List them in the stage's ``skipped.txt``, say so in the log, and return their number."""
    names = [features.ids[i] for i in indices]
    if names:
        path = workdir() / "skipped.txt"
        path.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
        shown = ", ".join(names[:_SHOWN]) + f", and others in {path}" * (len(names) > _SHOWN)
        print(f"{len(names)} of {len(features)} utterances {what}: {shown}", file=sys.stderr)
    return len(names)
