"""An evaluation on standard output."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from optuna_asr.asr.decoder.word_errors import WordPair, mistakes
from optuna_asr.report.evaluation import AlignedUtterance, ErrorCounts, Evaluation
from optuna_asr.report.terminal import show_table, stdout_console

_ROWS = 10  # of each table
_ALIGNMENTS = 5
_LINE_WIDTH = 92


def show_evaluation(evaluation: Evaluation, everything: bool) -> None:
    """Print the WER, its parts, and the worst speakers and utterances or else ``everything``."""
    _print(*_headline(evaluation))
    _show_groups("split", evaluation.splits)
    _show_groups("condition", evaluation.conditions)
    speakers = evaluation.speakers
    if 1 < len(speakers) < len(evaluation.utterances):
        worst_first = sorted(speakers.items(), key=lambda item: -(item[1].wer or 0))
        _show_groups("speaker", dict(worst_first if everything else worst_first[:_ROWS]))
        if not everything and len(speakers) > _ROWS:
            _print(f"... --all shows {len(speakers) - _ROWS} more speakers, with lower WERs")

    commonest = mistakes(utterance.pairs for utterance in evaluation.utterances).most_common(_ROWS)
    if commonest:
        rows = [
            [pair.reference or "(inserted)", pair.hypothesis or "(deleted)", str(count)]
            for pair, count in commonest
        ]
        show_table(["said", "heard", "times"], rows)

    wrong = [utterance for utterance in evaluation.utterances if utterance.counts.errors]
    wrong.sort(key=lambda utterance: -utterance.counts.errors)
    for utterance in wrong if everything else wrong[:_ALIGNMENTS]:
        _print("", *_alignment(utterance))
    if not everything and len(wrong) > _ALIGNMENTS:
        _print("", f"... --all shows {len(wrong) - _ALIGNMENTS} more utterances with errors")
    if warnings := evaluation.warnings:
        _print("", *warnings)


def _print(*lines: str) -> None:
    stdout_console().print("\n".join(lines), soft_wrap=True)


def _headline(evaluation: Evaluation) -> list[str]:
    total = evaluation.total
    what = f"{evaluation.split} of" if evaluation.split else "all of"
    how = "by speaker" if evaluation.by_speaker else "each file alone"
    wer = (
        f"WER on {what} {evaluation.corpus}, {how}: {total.wer:.2f}% ({total.errors}/{total.words})"
    )
    if interval := evaluation.interval:
        wer += f", 95% interval {interval[0]:.2f} to {interval[1]:.2f}"
    lines = [
        f"substitutions {total.substitutions}, deletions {total.deletions}, "
        f"insertions {total.insertions}, in {len(evaluation.utterances)} utterances"
    ]
    if evaluation.unknown_words:
        share = evaluation.unknown_words / total.words
        lines.append(f"{share:.1%} of the words are outside the model's vocabulary")
    return [wer, *(f"  {line}" for line in (*lines, *evaluation.notes))]


def _show_groups(heading: str, groups: dict[str, ErrorCounts]) -> None:
    rows = []
    for name, counts in groups.items():
        wer = "none" if counts.wer is None else f"{counts.wer:.2f}%"
        numbers = (counts.words, counts.substitutions, counts.deletions, counts.insertions)
        rows.append([name, wer, *map(str, numbers)])
    if rows:
        show_table([heading, "WER", "words", "substituted", "deleted", "inserted"], rows)


def _alignment(utterance: AlignedUtterance) -> Iterator[str]:
    """Yield the reference above the hypothesis, with S, D or I under each error."""
    counts = utterance.counts
    yield f"{utterance.id} ({counts.errors}/{counts.words})"
    for pairs in _wrapped(utterance.pairs):
        said, heard, marks = zip(*map(_column, pairs), strict=True)
        yield f"  said:  {' '.join(said)}".rstrip()
        yield f"  heard: {' '.join(heard)}".rstrip()
        yield f"         {' '.join(marks)}".rstrip()


def _width(pair: WordPair) -> int:
    return max(cell_len(pair.reference), cell_len(pair.hypothesis), 1)


def _column(pair: WordPair) -> tuple[str, str, str]:
    """Return a pair's reference, hypothesis and mark, all equally wide."""
    width = _width(pair)
    if not pair.reference:
        return "*" * width, set_cell_size(pair.hypothesis, width), "I".ljust(width)
    reference = set_cell_size(pair.reference, width)
    if not pair.hypothesis:
        return reference, "*" * width, "D".ljust(width)
    mark = "" if pair.reference == pair.hypothesis else "S"
    return reference, set_cell_size(pair.hypothesis, width), mark.ljust(width)


def _wrapped(pairs: list[WordPair]) -> Iterator[list[WordPair]]:
    line: list[WordPair] = []
    used = 0
    for pair in pairs:
        if line and used + _width(pair) > _LINE_WIDTH:
            yield line
            line = []
            used = 0
        line.append(pair)
        used += _width(pair) + 1
    yield line
