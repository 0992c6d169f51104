"""Naming the utterances that a stage could not use."""

import sys
from collections.abc import Iterable

from optuna_asr.asr.frontend.features import Span
from optuna_asr.flow import workdir

_SHOWN = 5


def name_skipped(spans: Iterable[Span], among: Iterable[Span], why: str) -> int:
    """List their utterances in the stage's ``skipped.txt`` and in the log. Return their number."""
    names = list(dict.fromkeys(span.utterance for span in spans))
    if names:
        path = workdir() / "skipped.txt"
        path.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
        shown = ", ".join(names[:_SHOWN])
        if len(names) > _SHOWN:
            shown += f", and others in {path}"
        total = len({span.utterance for span in among})
        print(f"{len(names)} of {total} utterances {why}: {shown}", file=sys.stderr)
    return len(names)
