"""Where a study's trials run: their logs, their GPUs, and their room in the cache."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import optuna

from optuna_asr.flow import digest
from optuna_asr.flow.eviction import CacheEvictor, pin
from optuna_asr.processes import gpu_shares
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.options import SearchOptions
from optuna_asr.tune.records import DETAILS, scored, start_and_best
from optuna_asr.tune.worker import Task


class Workplace:
    def __init__(
        self, experiment: Experiment, options: SearchOptions, study: optuna.Study, storage: str
    ) -> None:
        self.experiment, self.options, self.study = experiment, options, study
        self.evictor = CacheEvictor(experiment.store, options.cache_limit)
        name = quote(study.study_name, "")[:200].lstrip(".") or "study"
        self._logs = experiment.store.root.with_name("logs") / f"study-{name}"
        self.export = options.export or Path("models", name)
        self._logs.mkdir(parents=True, exist_ok=True)
        self._owner = digest(storage, study.study_name)
        chosen = options.launcher or ":" in experiment.store.device  # by the scheduler, or the user
        self._gpus = [{}] * options.workers if chosen else gpu_shares(options.workers)

    def task(self, number: int, params: Mapping[str, Any], final: bool, slot: int = 0) -> Task:
        experiment, log = self.experiment.with_own_store(), self._logs / f"trial-{number}.log"
        experiment.plan(params)  # fingerprints its inputs, for the worker to find the same keys
        return Task(experiment, dict(params), final, log, self.options.launcher, self._gpus[slot])

    def pin(self) -> None:
        """Keep what the start and the best trial are made of. It needs a turn."""
        final, folders = scored(self.study), set()
        for trial in start_and_best(self.study.get_trials(deepcopy=False)).values():
            for record in (trial.user_attrs, final.get(str(trial.number), {})):
                folders.update(record.get(DETAILS, {}).get("folders", ()))
        pin(self.experiment.store, self._owner, sorted(folders))
