"""Whether the winner is better than the start, in plain words."""

from optuna_asr.report.significance import Change
from optuna_asr.tuner.results import StudyResult, System
from optuna_asr.tuner.study.standings import Status


def verdict(result: StudyResult, change: Change | None, status: Status) -> str:
    """``change`` is that on test from the start to the winner, if errors by utterance are known."""
    start = result.start
    best = result.best
    if best is None or best.dev is None:
        what = "kept within the limits" if result.trials.complete else "completed"
        return f"There is no winner yet: no trial has {what}."
    if start is None or start.dev is None:
        return "The start has no result, so the winner has nothing to be compared with."
    if start.trial == best.trial:
        rivals = "No trial within the limits" if result.limits else "No trial"
        return f"{rivals} beat the start on dev, so the start is the winner."
    if start.reason:  # it has a result, so this is a limit that it breaks
        comparison = _on_test(start, best, change) or _untested(result, status)
        return (
            f"The start cannot be used. {start.reason} "
            f"The winner is the best trial within the limits. {comparison}"
        )
    if change and change.high < 0:
        return f"The winner is better than the start on test: {change}."
    if change and change.low > 0:
        return f"The winner is worse than the start on test ({change}). Keep the start."
    if change:
        luck = " Its gain on dev may be luck." if best.dev.wer < start.dev.wer else ""
        return f"Test cannot tell the winner from the start ({change}).{luck}"
    return _on_test(start, best, change) or _untested(result, status)


def _on_test(start: System, best: System, change: Change | None) -> str | None:
    if change:
        return f"On test it differs from the start by {change}."
    if start.test is None or best.test is None:
        return None
    return (
        f"On test the winner differs from the start by {best.test.wer - start.test.wer:+.2f} "
        "points. The recipe gives no errors by utterance, so chance cannot be ruled out."
    )


def _untested(result: StudyResult, status: Status) -> str:
    sentence = "The winner has not been scored on test. Dev chose it, so its dev WER flatters it."
    if status.word == "finished" or result.wrapped:
        return sentence
    return f"{sentence} `tune` scores test when the study ends."
