"""The message for a command that gives several scores, with a ``--metric`` that picks one."""

import re
import shlex
from collections.abc import Sequence

from optuna_asr.wrapped.scores import Score

_MAX_QUOTED_LINES = 4
_MAX_QUOTED_WIDTH = 200


def several_scores(scores: Sequence[Score], preset: str | None) -> str:
    """Return the message that quotes competing scores and says how to pick one.

    Args:
        preset: The name of the preset that found them, if one did.
    """
    scores = sorted(scores, key=lambda score: (score.is_test, not score.is_dev))
    lines = ["It gave several scores that could be meant:"]
    lines += [f"  {_quoted(score)}" for score in scores[:_MAX_QUOTED_LINES]]
    first, *others = scores
    if preset:
        text = _text_only_in(first, others)
        example = f"{preset}:{text}" if text else None
    else:
        example = _pattern_only_for(first, others)
    if all(score.file != first.file for score in others):
        lines.append("Name only the development set's file with --metric-file.")
    elif example:
        lines.append(
            f"Pick the development set's: --metric {shlex.quote(example)} reads the first."
        )
    else:
        lines.append(
            "Make the command score only the development set, or print the set's name or the "
            "epoch on each score's line."
        )
    return "\n".join(lines)


def _quoted(score: Score) -> str:
    begin = max(0, score.column - _MAX_QUOTED_WIDTH // 2)
    line = score.line[begin : begin + _MAX_QUOTED_WIDTH].strip()
    return f"{score.file}: {line}" if score.file else line


def _text_only_in(score: Score, others: Sequence[Score]) -> str | None:
    """Return a word or folder of a score's line that no other's line or file name contains."""
    for text in [*score.label, *_scored_folders(score)]:
        if text in score.line and all(text not in x.line and text not in x.file for x in others):
            return text
    return None


def _scored_folders(score: Score) -> list[str]:
    """Return the last one, two and three folders above Kaldi's ``wer_10`` or ``score_10``."""
    path = re.search(r" (\S+)/(?:wer|a?score)_\d", score.line)
    if not path:
        return []
    folders = path[1].split("/")
    return ["/".join(folders[-count:]) + "/" for count in (1, 2, 3)]


def _pattern_only_for(score: Score, others: Sequence[Score]) -> str | None:
    """Return a regular expression that matches this score and none of the others."""
    if any(x.line == score.line and x.column == score.column for x in others):
        return None
    before = score.line[: score.column][-40:]
    number = _number_after(r"[^\W\d]*\W*$", before)
    patterns = [number]
    for word in filter(str.isidentifier, score.label):
        patterns += [rf"\b{word} {number}", rf"\b{word}\b.*?{number}", rf"{number}.*\b{word}\b"]
    patterns += [f"{number}.*{re.escape(folder)}" for folder in _scored_folders(score)]
    patterns.append(_number_after(r"\D*$", before))

    other_lines = [x.line for x in others if x.line != score.line]
    for pattern in patterns:
        columns = [match.start(1) for match in re.finditer(pattern, score.line)]
        if columns == [score.column] and not any(re.search(pattern, x) for x in other_lines):
            return pattern
    return None


def _number_after(ending: str, text: str) -> str:
    """Return a pattern for a number after the part of ``text`` that ``ending`` matches."""
    literal = re.escape(re.findall(ending, text)[0]).replace("\\ ", " ")
    return re.sub(" {2,}", " +", literal) + "([0-9.]+)"
