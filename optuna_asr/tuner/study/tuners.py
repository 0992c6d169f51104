"""Which tuners work on a study, and whether they are alive."""

import contextlib
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal, Self

import optuna
import psutil
from optuna.trial import FrozenTrial, Trial

from optuna_asr import private_api
from optuna_asr.errors import brief

OWNER = "owner"  # a user attribute of each trial
_PREFIX = "optuna_asr:tuner:"  # of the study's system attributes, one for each run of `tune`
_HEARTBEAT = 60.0  # seconds
_SILENCE = 15 * _HEARTBEAT  # after which a tuner on another machine counts as dead

Ending = Literal["finished", "interrupted", "failed"]


@dataclass(frozen=True)
class Tuner:
    """One run of ``tune``.

    Attributes:
        token: Tells it from other runs in the same process.
        heard: The time of its latest heartbeat.
        ending: How it ended. One that is running, or was killed, has none.
        error: The message that it failed with.
    """

    host: str
    pid: int
    token: str = ""
    heard: float = 0.0
    ending: Ending | None = None
    error: str | None = None

    @classmethod
    def new(cls) -> Self:
        return cls(socket.gethostname(), os.getpid(), secrets.token_hex(4), time.time())

    def is_alive(self) -> bool:
        if self.ending:
            return False
        if self.host != socket.gethostname():
            return time.time() - self.heard < _SILENCE
        try:
            process = psutil.Process(self.pid)
            # A process that is younger than the heartbeat merely has the same number.
            is_same = process.create_time() < self.heard + 1
            return is_same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def claim(self, trial: Trial) -> None:
        owner = {"host": self.host, "pid": self.pid, "token": self.token, "heard": time.time()}
        trial.set_user_attr(OWNER, owner)


def tuners_of(study: optuna.Study) -> dict[str, Tuner]:
    """Return every run of the study by its token. Formats before 4 recorded none."""
    attrs = private_api.study_system_attrs(study)
    tuners = (Tuner(**stored) for key, stored in attrs.items() if key.startswith(_PREFIX))
    return {tuner.token: tuner for tuner in tuners}


def owner_of(trial: FrozenTrial, tuners: Mapping[str, Tuner]) -> Tuner | None:
    stored = trial.user_attrs.get(OWNER)
    if not stored:
        return None
    began = trial.datetime_start.timestamp() if trial.datetime_start else 0.0
    owner = Tuner(**{"heard": began, **stored})  # format 1 has no heartbeat
    return tuners.get(owner.token, owner)


def is_orphaned(trial: FrozenTrial, tuners: Mapping[str, Tuner]) -> bool:
    """Say whether a trial's tuner is gone. An owner is written under the lock that began it."""
    owner = owner_of(trial, tuners)
    return owner is None or not owner.is_alive()


@contextlib.contextmanager
def working_on(study: optuna.Study) -> Iterator[Tuner]:
    """Record that this process works on the study, and afterwards how that ended."""
    tuner = Tuner.new()
    over = threading.Event()

    def save(state: Tuner) -> None:
        stored = asdict(replace(state, heard=time.time()))
        private_api.set_study_system_attr(study, _PREFIX + tuner.token, stored)

    def beat() -> None:
        while not over.wait(_HEARTBEAT):
            with contextlib.suppress(Exception):  # the trials report a database's failure
                save(tuner)

    save(tuner)
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    ended = replace(tuner, ending="interrupted")
    try:
        yield tuner
        ended = replace(tuner, ending="finished")
    except Exception as error:
        ended = replace(tuner, ending="failed", error=brief(error))
        raise
    finally:
        over.set()
        heart.join()
        with contextlib.suppress(Exception):  # which would hide the error that ended the study
            save(ended)
