import json
from dataclasses import replace

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution as Float
from optuna.trial import TrialState, create_trial
from scipy import stats

from optuna_asr.private_api import set_study_system_attr
from optuna_asr.report import page, terminal
from optuna_asr.report.findings import Findings
from optuna_asr.report.optuna_view import DashboardStorage
from optuna_asr.report.significance import Change
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import StoredStudy

NASTY = "<img src=x onerror=alert(1)>$\\frac$[b]"


def study_of(start_errors, best_errors):
    """Only `a` matters, and the lower the better. All trials but the first reuse 10 s."""
    study, rng = optuna.create_study(study_name=NASTY), np.random.default_rng(0)
    ranges = {"a": Float(1, 100, log=True), NASTY: Float(0, 1)}
    definition = {
        "format": 2,
        "recipe": "r",
        "seed": 0,
        "parameter a": "1.0:100.0:log",
        f"parameter {NASTY}": "0.0:1.0",
    }
    study.set_user_attr("definition", definition)
    study.set_user_attr(
        "about", {"corpus": NASTY, "rebuild": ["optuna-asr", "run", "my recipe.py:f"]}
    )
    for n, a in enumerate([50.0, *rng.uniform(2, 100, 38), 1.0]):
        stages = [
            {"name": "train", "seconds": 10, "cached": n > 0},
            {"name": "score_2", "seconds": 1, "cached": False},
        ]
        details = {"metrics": {"rtf": 1 / a}, "mistakes": {f"A {NASTY[:4]}": 3, " B": 1}}
        own = {
            "cost": 11,
            "stages": stages,
            "dev": {"wer": a, "errors": 1, "words": 1},
            "details": details,
        }
        params = {"a": a, NASTY: 0.5 if n == 39 else rng.random()}
        study.add_trial(create_trial(params=params, distributions=ranges, value=a, user_attrs=own))
    study.add_trial(create_trial(state=TrialState.PRUNED, user_attrs={"cost": 4, "reason": NASTY}))
    scored = {
        n: {
            "system": {
                "dev": study.trials[int(n)].user_attrs["dev"],
                "test": {"wer": sum(x) / 10, "errors": sum(x), "words": 1000},
            },
            "details": {"utterances": x},
        }
        for n, x in (("0", start_errors), ("39", best_errors))
    }
    set_study_system_attr(study, "optuna_asr:scored", scored if start_errors else {})
    return StoredStudy(study)


@pytest.mark.parametrize(
    ("start", "best", "verdict"),
    [
        ([2, 1] * 50, [1, 1] * 50, "The winner is better than the start on test: -5.00 points"),
        ([1, 1] * 50, [2, 1] * 50, "Keep the start"),
        ([2, 1] * 50, [1, 2] * 49 + [0, 0], "Test cannot tell the winner from the start (-0.30"),
        ([], [], "has not been scored on test"),
    ],
)
def test_the_verdict_is_in_plain_words(start, best, verdict):
    assert verdict in Findings.of(study_of(start, best)).verdict


def test_the_other_answers(tmp_path):
    found = Findings.of(study_of([], []))
    assert found.importance["a"] > 0.7
    assert found.on_bounds == ["a = 1 is at its lower bound, 1"]
    assert found.seconds == {"score": 40, "train": 10, "(unfinished)": 4}
    assert found.saved == {"cache": 390, "pruners": 7}
    assert found.progress[-1] == (39, 50, 1, True)
    assert found.mistakes == [("A", "<img", 3), ("", "B", 1)]
    assert found.rebuild == f"optuna-asr run 'my recipe.py:f' --set a=1.0 --set '{NASTY}=0.5'"
    assert len(found.result.front) == 40
    assert json.dumps(found.as_json(), allow_nan=False)

    html = page.write(found, tmp_path / "a.html").read_text()
    assert ("<img" in html, html.count("&lt;img src=x"), html.count("<svg")) == (
        False,
        html.count("onerror"),
        2,
    )
    assert page.write(found, tmp_path / "a.html").exists()
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(Exception, match="is not a report"):
        page.write(found, tmp_path / "mine.html")


def test_a_parameter_that_is_now_fixed_has_no_importance():
    stored = study_of([], [])
    before = stored.definition
    fixed = replace(before, parameters=before.parameters | {NASTY: 0.5}, start={"a": 50.0})
    stored.revisions.append(fixed)
    assert Findings.of(stored).importance == pytest.approx({"a": 1})


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_agrees_with_scipys_bootstrap(seed):
    rng = np.random.default_rng(seed)
    before, after = rng.poisson(2, 300), rng.poisson(1.8, 300)
    wanted = stats.bootstrap([1.0 * after - before], np.sum, method="percentile", random_state=rng)
    change = Change.between(before, after, 3000)
    assert (30 * change.low, 30 * change.high) == pytest.approx(wanted.confidence_interval, abs=4)
    assert change.p == pytest.approx(stats.ttest_rel(before, after).pvalue, abs=0.03)


@pytest.mark.parametrize("state", [None, TrialState.RUNNING, TrialState.FAIL])
def test_a_study_without_a_result_is_reported(state, tmp_path, capsys):
    study = optuna.create_study()
    study.set_user_attr("definition", {"format": 2, "recipe": "r", "seed": 0})
    if state is not None:
        study.add_trial(create_trial(state=state))
    terminal.show_report(found := Findings.of(StoredStudy(study)))
    assert "no winner yet" in capsys.readouterr().out
    assert "no winner yet" in page.write(found, tmp_path / "a.html").read_text()


def test_optuna_dashboard_is_shown_the_winner_and_no_dead_tuners_trial(cli):
    args = "--space", "x=1:3", "--at-most", "size=2", "--trials", 3
    cli("tune", *args, "--", "sh", "-c", "echo optuna-asr: wer=$((9 - {x})) size={x}")
    database = StudyDatabase(str(cli.folder / "optuna.db"))
    optuna.load_study(study_name="sh", storage=database.storage).ask()
    shown = DashboardStorage(database)
    study_id = shown.get_study_id_from_name("sh")
    best = shown.get_best_trial(study_id)
    assert (best.params, set(best.user_attrs)) == ({"x": 2}, {"cost", "size", "seconds"})
    *complete, abandoned = shown.get_all_trials(study_id)
    assert [t.system_attrs["constraints"] for t in complete] == [
        [t.params["x"] - 2] for t in complete
    ]
    assert (abandoned.state, abandoned.user_attrs["interrupted"]) == (TrialState.FAIL, True)
