"""``optuna-asr studies``: a line for each study."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from optuna_asr.errors import InputError
from optuna_asr.report.terminal import show_table, stdout_console
from optuna_asr.terminal import percent
from optuna_asr.tuner.study import catalogue, standings
from optuna_asr.tuner.study.database import StudyDatabase, is_missing_file
from optuna_asr.tuner.study.records import StoredStudy


@dataclass(frozen=True)
class StudyRow:
    """One study. The WERs and the model are its best trial's, and ``trials`` those that compete."""

    study: str
    status: str
    last_run: str | None = None
    trials: int = 0
    dev_wer: float | None = None
    test_wer: float | None = None
    model: str | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def list_studies(url: str) -> list[StudyRow]:
    if is_missing_file(url):
        return []
    return [_row(stored) for stored in catalogue.all_studies(StudyDatabase(url, create=False))]


def _row(stored: StoredStudy) -> StudyRow:
    try:
        stored.check_format()
    except InputError:
        return StudyRow(stored.name, status="of a later version")
    result = standings.result_of(stored)
    final = result.final
    opened = stored.about.opened
    return StudyRow(
        study=stored.name,
        status=standings.status_of(stored).word,
        last_run=datetime.fromtimestamp(opened).isoformat(" ", "minutes") if opened else None,
        trials=result.trials.complete + result.trials.pruned + result.trials.failed,
        dev_wer=final.dev.wer if final and final.dev else None,
        test_wer=final.test.wer if final and final.test else None,
        model=str(final.model) if final and final.model else None,
    )


def show_studies(rows: list[StudyRow]) -> None:
    if not rows:
        stdout_console().print("There is no study yet. `optuna-asr tune` begins one.")
        return
    table = [
        [
            row.study,
            row.status,
            row.last_run or "",
            str(row.trials),
            "" if row.dev_wer is None else percent(row.dev_wer),
            "" if row.test_wer is None else percent(row.test_wer),
        ]
        for row in rows
    ]
    show_table(["study", "status", "last run", "trials", "dev WER", "test WER"], table)
