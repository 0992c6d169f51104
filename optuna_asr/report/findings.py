"""The answers that a report gives."""

import math
import re
import shlex
import warnings
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, Self

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import InputError, unknown
from optuna_asr.report import compute
from optuna_asr.report.significance import Change
from optuna_asr.tune import records
from optuna_asr.tune.storage import Storage
from optuna_asr.tune.study import stored_definition
from optuna_asr.wrapped.stages import filled

_ENOUGH_TRIALS = 8  # complete ones, to say which parameters matter
_NEAR = 0.03  # of a range, from its end


def load_study(url: str, name: str | None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = Storage(url, create=False).optuna
    ours = {
        s.study_name: s for s in storage.get_all_studies() if records.DEFINITION in s.user_attrs
    }
    if not ours:
        raise InputError("--storage holds no study of optuna-asr's. Run `optuna-asr tune` first.")
    if name and name not in ours:
        raise unknown("study", name, ours)
    latest = max(
        ours.values(),
        key=lambda s: (s.user_attrs.get(records.ABOUT, {}).get("opened", 0), s._study_id),
    )
    return optuna.load_study(study_name=name or latest.study_name, storage=storage)


@dataclass(frozen=True)
class Findings:
    """``speeds`` has the measure of speed and the WER of each trial that has both."""

    result: dict[str, Any]
    running: int
    verdict: str
    change: Change | None
    importance: dict[str, float]
    on_bounds: list[str]
    seconds: dict[str, float]
    saved: dict[str, float]
    reasons: dict[str, int]
    mistakes: list[tuple[str, str, int]]
    rebuild: str | None
    progress: list[compute.Point]
    speeds: list[tuple[float, float]]

    @classmethod
    def of(cls, study: optuna.Study) -> Self:
        stored_definition(study)  # refuses a later format
        trials, result = study.get_trials(deepcopy=False), records.result_of(study)
        best = records.start_and_best(trials).get("best")
        finished = [trial for trial in trials if trial.state.is_finished()]
        complete = [trial for trial in finished if trial.state == TrialState.COMPLETE]
        change, (speed, _) = _change(result, records.scored(study)), records.front(trials)
        mistakes = best.user_attrs.get(records.DETAILS, {}).get("mistakes", {}) if best else {}
        timed = [(records.metrics_of(trial).get(speed), trial.values[0]) for trial in complete]
        return cls(
            result=result,
            running=sum(trial.state == TrialState.RUNNING for trial in trials),
            verdict=_verdict(result, change),
            change=change,
            importance=_importance(study, complete),
            on_bounds=_on_bounds(best) if best else [],
            seconds=compute.by_stage(finished),
            saved=compute.saved(finished),
            reasons=_reasons(finished),
            mistakes=[(*pair.split(" ", 1), count) for pair, count in mistakes.items()],
            rebuild=_rebuild(study.user_attrs, result["best"]["params"]) if best else None,
            progress=compute.progress(finished),
            speeds=[(x, wer) for x, wer in timed if x is not None],
        )

    def as_json(self) -> dict[str, Any]:
        own = asdict(self)
        return own.pop("result") | {k: v for k, v in own.items() if k not in ("progress", "speeds")}


def _change(result: dict[str, Any], scored: dict[str, Any]) -> Change | None:
    systems = [result["start"], result["best"]]
    errors = [
        x and scored.get(str(x["trial"]), {}).get(records.DETAILS, {}).get("utterances")
        for x in systems
    ]
    if (
        not all(errors)
        or len(errors[0]) != len(errors[1])
        or systems[0]["trial"] == systems[1]["trial"]
    ):
        return None
    return Change.between(errors[0], errors[1], result["best"]["test"]["words"])


def _verdict(result: dict[str, Any], change: Change | None) -> str:
    start, best = result["start"], result["best"]
    if not best:
        return "There is no winner yet: no trial has completed within the constraints."
    if start and start["trial"] == best["trial"]:
        return "No trial beat the start on dev, so the start is the winner."
    if not start or (start.get("dev") or start.get("value")) is None:
        return "The start gave no result, so the winner has nothing to be compared with."
    if change and change.high < 0:
        return f"The winner is better than the start on test: {change}."
    if change and change.low > 0:
        return f"The winner is worse than the start on test ({change}). Keep the start."
    if change:
        return (
            f"Test cannot tell the winner from the start ({change}). Its gain on dev may be luck."
        )
    if (tested := best.get("test_value")) is not None and start.get("test_value") is not None:
        return (
            f"On test the winner differs from the start by {tested - start['test_value']:+.2f} "
            "points. A command gives no errors by utterance, so chance cannot be ruled out."
        )
    return (
        "The winner has not been scored on test. It was chosen on dev, so its gain there flatters "
        "it." + " `tune` scores test when the study ends." * ("value" not in best)
    )


def _importance(study: optuna.Study, complete: list[FrozenTrial]) -> dict[str, float]:
    """PED-ANOVA (Watanabe, Bansal and Hutter, 2023): how the best trials differ from the rest."""
    if len(complete) < _ENOUGH_TRIALS or len({trial.value for trial in complete}) < 2:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(
        target_quantile=max(0.1, 3 / len(complete))
    )
    with warnings.catch_warnings(action="ignore"):
        found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in found.items()}


def _on_bounds(best: FrozenTrial) -> list[str]:
    found = []
    for name, search in best.distributions.items():
        if not isinstance(search, CategoricalDistribution):
            own: Any = search
            scale = math.log if own.log else float
            x, low, high = map(scale, (value := best.params[name], own.low, own.high))
            for end, bound in (("lower", own.low), ("upper", own.high)):
                if abs(x - scale(bound)) <= _NEAR * (high - low):
                    found.append(f"{name} = {value:.4g} is at its {end} bound, {bound:g}")
    return found


def _reasons(finished: list[FrozenTrial]) -> dict[str, int]:
    stopped = (trial for trial in finished if trial.state != TrialState.COMPLETE)
    said = (trial.user_attrs.get(records.REASON, "No reason is on record.") for trial in stopped)
    return dict(Counter(re.sub(r"[\d.]+(?= s\b)", "…", text) for text in said).most_common(5))


def _rebuild(attributes: dict[str, Any], params: dict[str, Any]) -> str:
    recipe, seed = (attributes[records.DEFINITION][key] for key in ("recipe", "seed"))
    # A study of format 1 did not record its corpus's options.
    words = ["optuna-asr", "run", recipe, "--corpus", "CORPUS", "--seed", str(seed)]
    words = attributes.get(records.ABOUT, {}).get("rebuild", words)
    if words[:2] != ["optuna-asr", "run"]:
        return shlex.join(filled(word, params | {"seed": seed}) for word in words)
    settings = (x for name, value in params.items() for x in ("--set", f"{name}={value}"))
    return shlex.join([*words, *settings])
