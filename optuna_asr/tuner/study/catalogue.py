"""Finding and deleting the studies in a database."""

import shutil
from pathlib import Path
from urllib.parse import quote

import optuna

from optuna_asr.errors import InputError, unknown
from optuna_asr.flow import Store, eviction
from optuna_asr.private_api import study_id
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import DEFINITION, StoredStudy
from optuna_asr.tuner.study.standings import status_of


def file_name(study: str) -> str:
    """Return a study's name in a form that can name a file."""
    return quote(study, safe="")[:200].lstrip(".") or "study"


def log_folder(stored: StoredStudy) -> Path | None:
    cache = stored.about.cache
    return stored.path(cache) / "logs" / f"study-{file_name(stored.name)}" if cache else None


def trial_log(folder: Path, number: int) -> Path:
    return folder / f"trial-{number}.log"


def load(database: StudyDatabase, name: str) -> StoredStudy:
    """Open a study that exists. A sampler is named only because the default is slow to import."""
    sampler = optuna.samplers.RandomSampler()
    study = optuna.load_study(study_name=name, storage=database.storage, sampler=sampler)
    return StoredStudy(study, database.folder)


def all_studies(database: StudyDatabase) -> list[StoredStudy]:
    """Return optuna-asr's studies, the one that ran last at the end."""
    listed = database.storage.get_all_studies()
    studies = [load(database, s.study_name) for s in listed if DEFINITION in s.user_attrs]
    return sorted(studies, key=lambda stored: (stored.about.opened, study_id(stored.study)))


def find_study(database: StudyDatabase, name: str | None) -> StoredStudy:
    """Return the study of this name, or else the one that ran last."""
    studies = {stored.name: stored for stored in all_studies(database)}
    if not studies:
        raise InputError("--storage holds no study of optuna-asr's. Run `optuna-asr tune` first.")
    if name is not None and name not in studies:
        raise unknown("study", name, studies)
    stored = studies[list(studies)[-1] if name is None else name]
    stored.check_format()
    return stored


def delete_study(database: StudyDatabase, name: str) -> None:
    """Delete a study and its logs, and let the cache evict its stages. Its models stay."""
    with database.lock():
        stored = find_study(database, name)
        if status_of(stored).word == "running":
            raise InputError(f"Study {name!r} is running. Stop it first.")
        about = stored.about
        logs = log_folder(stored)
        database.storage.delete_study(study_id(stored.study))
    if about.id and about.cache and logs and stored.path(about.cache).is_dir():
        eviction.pin(Store(stored.path(about.cache) / "stages"), about.id, [])
        shutil.rmtree(logs, ignore_errors=True)
