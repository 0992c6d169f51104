"""The answers that a report gives."""

import re
import shlex
import warnings
from collections import Counter
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any, Self

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import InputError, unknown
from optuna_asr.report.significance import Change
from optuna_asr.search import cost_of, feasible
from optuna_asr.search.cost import spent_by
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
    """``progress`` has each complete trial's number, the seconds computed by its end, its WER, and
    whether it kept the constraints. ``speeds`` has their measure of speed, if any, and WER.
    """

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
    progress: list[tuple[int, float, float, bool]]
    speeds: list[tuple[float, float]]

    @classmethod
    def of(cls, study: optuna.Study) -> Self:
        definition, attributes = stored_definition(study), study.user_attrs
        trials, result = study.get_trials(deepcopy=False), records.result_of(study)
        best = records.start_and_best(trials).get("best")
        finished = [trial for trial in trials if trial.state.is_finished()]
        complete = [trial for trial in finished if trial.state == TrialState.COMPLETE]
        change, (speed, _) = _change(result, records.scored(study)), records.front(trials)
        mistakes = best.user_attrs.get(records.DETAILS, {}).get("mistakes", {}) if best else {}
        reasons = Counter(
            re.sub(
                r"\d+(\.\d+)?(?= s\b)",
                "…",
                trial.user_attrs.get(records.REASON, "No reason is on record."),
            )
            for trial in finished
            if trial.state != TrialState.COMPLETE
        )
        return cls(
            result,
            sum(trial.state == TrialState.RUNNING for trial in trials),
            _verdict(result, change),
            change,
            _importance(study, complete),
            _on_bounds(best) if best else [],
            *_time(finished),
            dict(reasons.most_common(5)),
            [(*pair.split(" ", 1), count) for pair, count in mistakes.items()],
            _rebuild(definition, attributes.get(records.ABOUT), result["best"]["params"])
            if best
            else None,
            _progress(finished),
            [
                (records.metrics_of(t)[speed], t.values[0])
                for t in complete
                if speed in records.metrics_of(t)
            ],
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
            x, low, high = best.params[name], own.low, own.high
            ratio = (high / low) ** _NEAR if own.log else 1
            margins = (
                (low * (ratio - 1), high * (1 - 1 / ratio))
                if own.log
                else [_NEAR * (high - low)] * 2
            )
            for end, bound, margin in zip(("lower", "upper"), (low, high), margins, strict=True):
                if abs(x - bound) <= margin:
                    found.append(f"{name} = {x:.4g} is at its {end} bound, {bound:g}")
    return found


def _computed(trial: FrozenTrial) -> Counter[str]:
    """Return the seconds that a trial really spent, by stage."""
    stages, spent = trial.user_attrs.get(records.STAGES, []), Counter[str]()
    for stage in stages:
        spent[re.sub(r"_\d+$", "", stage["name"])] += stage["seconds"] * (not stage["cached"])
    if trial.state != TrialState.COMPLETE and "cost" in trial.user_attrs:
        spent["(unfinished)"] = spent_by(trial) - sum(stage["seconds"] for stage in stages)  # type: ignore[assignment]
    return +spent


def _time(finished: list[FrozenTrial]) -> tuple[dict[str, float], dict[str, float]]:
    """Return the seconds by stage, and those saved.

    A pruned trial would have cost as much as the median complete one, or what its pace showed.
    """
    spent: Counter[str] = Counter()
    for trial in finished:
        spent.update(_computed(trial))
    stages = (stage for trial in finished for stage in trial.user_attrs.get(records.STAGES, ()))
    usual = median([spent_by(t) for t in finished if t.state == TrialState.COMPLETE] or [0])
    pruned = [
        t
        for t in finished
        if t.state == TrialState.PRUNED and records.INTERRUPTED not in t.user_attrs
    ]
    saved = {
        "cache": sum(stage["seconds"] for stage in stages if stage["cached"]),
        "pruners": sum(max(usual, cost_of(trial).seconds) - spent_by(trial) for trial in pruned),
    }
    return dict(spent.most_common()), saved


def _progress(finished: list[FrozenTrial]) -> list[tuple[int, float, float, bool]]:
    points, total = [], 0.0
    for trial in sorted(finished, key=lambda trial: trial.datetime_complete or 0):
        total += _computed(trial).total()
        if trial.state == TrialState.COMPLETE:
            points.append((trial.number, total, trial.values[0], feasible(trial)))
    return points


def _rebuild(
    definition: dict[str, Any], about: dict[str, Any] | None, params: dict[str, Any]
) -> str:
    # A study of format 1 did not record its corpus's options.
    words = [
        "optuna-asr",
        "run",
        definition["recipe"],
        "--corpus",
        "CORPUS",
        "--seed",
        str(definition["seed"]),
    ]
    words = about["rebuild"] if about else words
    if words[:2] != ["optuna-asr", "run"]:
        return shlex.join(filled(word, params | {"seed": definition["seed"]}) for word in words)
    return shlex.join(
        [*words, *(x for name, value in params.items() for x in ("--set", f"{name}={value}"))]
    )
