"""``optuna-asr tune``: run trials until the study is done, then compare its start and its best."""

from typing import Any

import optuna

from optuna_asr.errors import InputError
from optuna_asr.processes import interruptible
from optuna_asr.tune import process
from optuna_asr.tune.compare import compare
from optuna_asr.tune.display import say
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.export import check_target
from optuna_asr.tune.options import SearchOptions
from optuna_asr.tune.scheduler import Scheduler
from optuna_asr.tune.space import describe
from optuna_asr.tune.storage import Storage
from optuna_asr.tune.study import open_study
from optuna_asr.tune.tracking import Tracker
from optuna_asr.tune.workplace import Workplace


def tune(experiment: Experiment, options: SearchOptions) -> dict[str, Any]:
    if not experiment.space:
        raise InputError("No parameter is left to search. Add --space, or use `optuna-asr run`.")
    experiment.plan({})  # so that a missing input is found before any store is made
    check_target(options.export)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = Storage(options.storage)
    with storage.one_message(), interruptible("resumes the study"):
        study, experiment = open_study(experiment, options, storage)
        process.warm_up([] if options.launcher else list(experiment.recipe.preload))
        if experiment.corpus:
            say(experiment.corpus.summary)
        ranges = ", ".join(f"{name}={describe(x)}" for name, x in experiment.space.items())
        say(f"Study {study.study_name}: {options.sampler} over {ranges}")

        tracker, status = Tracker(study, storage, say), "FAILED"
        try:
            place = Workplace(experiment, options, study, storage.name)
            check_target(place.export if experiment.plan({}).recognizer else None)
            Scheduler(place, storage, tracker).run()
            result, status = compare(place, storage, tracker), "FINISHED"
            return result
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            tracker.finish(status)
