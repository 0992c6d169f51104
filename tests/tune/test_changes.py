"""A study goes on when its code, data, ranges or limits change."""

import json
import shutil
import signal
from pathlib import Path

import optuna
import pytest

STUDY = """\
recipe = "command"
[space]
x = "0:9"
[[stage]]
name = "train"
run = ["./train.sh", "{x}", "{out}"]
inputs = ["data"]
[[stage]]
name = "dev"
run = ["sh", "-c", "echo optuna-asr: wer=$(cat {train}/model) size={x}"]
"""
TRAIN = "echo $1 >> calls; . ./lib.sh; echo $(( ($1 - BEST) ** 2 + $(cat data/base) )) > $2/model"


@pytest.fixture
def project(cli):
    (cli.folder / "data").mkdir()
    (cli.folder / "data/base").write_text("10")
    (cli.folder / "lib.sh").write_text("BEST=7")
    (cli.folder / "s.toml").write_text(STUDY)
    cli.script("train.sh", TRAIN)
    return cli


def tune(cli, *args):
    done = cli("tune", "s.toml", *args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def calls(cli):
    found = (cli.folder / "calls").read_text().split()
    (cli.folder / "calls").write_text("")
    return found


def load(cli, name="s"):
    return optuna.load_study(study_name=name, storage=f"sqlite:///{cli.folder}/optuna.db")


@pytest.mark.mlflow
def test_an_edit_outdates_trials_which_still_guide_and_undoing_it_restores_them(project):
    first, _ = tune(project, "--trials", 8)
    assert (first["best"]["params"], first["best"]["value"]) == ({"x": 7}, 10)

    (project.folder / "data/base").write_text("50")
    second, said = tune(project, "--trials", 2)
    assert "the input data has changed" in said
    assert "0 still valid, 8 outdated" in said
    assert [trial.params["x"] for trial in project.trials("s")[8:]] == [4, 7]
    assert (second["best"]["trial"], second["best"]["value"], second["outdated"]) == (9, 50, 8)
    assert load(project).best_trial.number == 9
    assert Path(second["final"]["model"], "model").read_text() == "50\n"
    assert "leaves out 8 outdated trials" in project("report").stdout
    runs = project.runs()[1]
    assert [runs[f"s-trial-{n}"].data.tags["can_win"] for n in (0, 9)] == ["false", "true"]
    assert runs["s"].data.metrics["best_dev_wer"] == 50

    calls(project)
    (project.folder / "data/base").write_text("10")
    third, _ = tune(project, "--trials", 8)
    assert (third["best"]["trial"], third["outdated"], calls(project)) == (
        first["best"]["trial"],
        2,
        [],
    )
    assert Path(third["final"]["model"], "model").read_text() == "10\n"


def test_a_guide_that_has_become_wrong_does_not_hide_the_new_best(project):
    tune(project, "--trials", 10)
    (project.folder / "lib.sh").write_text("BEST=0")
    result, said = tune(project, "--trials", 10)
    assert "lib.sh has changed" in said
    assert result["best"]["params"] == {"x": 0}


@pytest.mark.parametrize("sampler", ["gp-ei", "cma-es", "tpe"])
def test_ranges_may_widen_narrow_and_change_their_kind(project, sampler):
    args = "--sampler", sampler, "--start", "x=2"
    tune(project, *args, "--space", "x=1,2,3", "--trials", 3)
    result, said = tune(project, *args, "--space", "x=1:9:log", "--trials", 6)
    assert "x was 1,2,3 and is now 1:9:log" in said
    assert (len(project.trials("s")), result["outdated"]) == (6, 0)

    result, _ = tune(project, *args, "--space", "x=0,2", "--trials", 1)
    assert (result["best"]["trial"], result["best"]["value"]) == (0, 35)
    assert load(project).best_params == {"x": 2}


def test_a_wider_range_leaves_the_start_where_it_was(cli):
    cli.script("run.sh", 'echo "WER $((20 - $1))"')
    command = "--metric", r"WER (\d+)", "--", "./run.sh", "{x}"

    def start(*args):
        done = cli("tune", "--study", "s", "--json", *args, *command)
        return json.loads(done.stdout)["start"]["params"]["x"], done.stderr

    assert start("--space", "x=0:4", "--trials", 1)[0] == 2
    assert start("--space", "x=0:16", "--trials", 2)[0] == 2
    assert start("--space", "x=0:16", "--trials", 3)[0] == 2
    moved, said = start("--space", "x=10:16", "--trials", 3)
    assert moved == 13
    assert "the start of x was 2 and is now 13" in said


def test_a_new_limit_is_applied_to_the_trials_that_there_are(project):
    tune(project, "--trials", 10)
    calls(project)
    result, _ = tune(project, "--trials", 10, "--at-most", "size=2")
    assert (result["best"]["params"], load(project).best_params) == ({"x": 2}, {"x": 2})
    report = project("report").stdout
    assert "The start cannot be used. Its size is 4, over the limit of 2." in report
    assert (
        "The winner must have size at most 2. Over a limit, and so unable to win: trials 0, "
        in report
    )
    assert (
        tune(project, "--trials", 10)[0]["best"]["params"] == load(project).best_params == {"x": 7}
    )
    assert calls(project) == []


def test_another_study_guides_but_does_not_compete(project):
    tune(project, "--trials", 8)
    (project.folder / "data/base").write_text("30")
    result, said = tune(project, "--study", "b", "--from", "s", "--trials", 2)
    assert "guided by 8 earlier results" in said
    assert ([t.value for t in project.trials("b")], result["best"]["params"]) == (
        [39, 30],
        {"x": 7},
    )
    assert not any(trial.user_attrs.get("outdated") for trial in project.trials("s"))
    assert "Did you mean 'b'" in project("tune", "s.toml", "--study", "c", "--from", "bb").stderr


def test_a_command_may_add_files_to_its_input_once_but_not_every_time(project):
    project.script("train.sh", f"touch data/split; {TRAIN}")
    result, said = tune(project, "--trials", 2)
    assert (result["trials"]["complete"], "starts again" in said) == (2, True)
    project.script("train.sh", f"echo $1 >> data/log; {TRAIN}")
    done = project("tune", "s.toml", "--trials", 2)
    assert (done.returncode, "have it write to {out}" in done.stderr) == (2, True)


def test_an_edit_in_mid_study_stops_it_and_poisons_nothing(project):
    project.script(
        "train.sh",
        f"[ $1 = 4 ] || [ -e edited ] || {{ touch edited; echo 0 > data/base; }}; {TRAIN}",
    )
    done = project("tune", "s.toml", "--trials", 3)
    assert (done.returncode, "That outdates 1 result." in done.stderr) == (2, True)
    (project.folder / "data/base").write_text("10")
    tune(project, "--trials", 3)
    complete = [trial for trial in project.trials("s") if trial.value is not None]
    assert [trial.value for trial in complete] == [(t.params["x"] - 7) ** 2 + 10 for t in complete]
    assert len(complete) == 3


def test_a_tuner_stops_when_another_has_changed_the_study(project):
    project.script(
        "train.sh",
        f'[ -n "$HURRY" ] || {{ touch began; until [ -e go ]; do sleep 0.1; done; }}; {TRAIN}',
    )
    with project.start("tune", "s.toml", "--start", "x=7") as slow:
        project.eventually((project.folder / "began").exists)
        assert (
            project("tune", "s.toml", "--space", "x=0:3", "--trials", 2, HURRY="1").returncode == 0
        )
        (project.folder / "go").touch()
        assert "Another tuner has changed the study" in slow.communicate(timeout=120)[1]
    assert project.json("report")["best"]["params"]["x"] <= 3


@pytest.mark.mlflow
def test_a_moved_project_keeps_its_study_cache_models_and_logs(project, tmp_path):
    tune(project, "--trials", 3)
    calls(project)
    old = project.folder
    project.folder = shutil.move(old, tmp_path / "moved")
    assert project.json("report")["best"]["model"] == str(project.folder / "models/s")
    result, said = tune(project, "--trials", 4)
    assert (result["outdated"], len(calls(project)), "Since the study" in said) == (0, 1, False)
    client, runs = project.runs()
    for number in (0, 3):
        assert client.list_artifacts(runs[f"s-trial-{number}"].info.run_id)[0].path == "trial.log"
    assert not old.exists()


def test_two_studies_with_one_export_folder_each_name_their_own_model(project):
    tune(project, "--trials", 1, "--export", "out")
    tune(project, "--trials", 1, "--export", "out", "--study", "b", "--start", "x=7")
    for study, model in (("s", "19\n"), ("b", "10\n")):
        assert Path(project.json("report", study)["best"]["model"], "model").read_text() == model
    shutil.rmtree(project.folder / "out.1")
    assert project.json("report", "s")["best"]["model"] is None


def test_an_exported_winner_is_not_built_again_and_a_lost_one_is(project):
    tune(project, "--trials", 1)
    project("cache", "--clear", "--all")
    calls(project)
    assert Path(tune(project, "--trials", 1, "--export", "copy")[0]["best"]["model"]).name == "copy"
    assert calls(project) == []
    (project.folder / "copy/model").write_text("")
    assert Path(tune(project, "--trials", 1)[0]["best"]["model"], "model").read_text() == "19\n"
    assert calls(project) == ["4"]


@pytest.mark.parametrize("victim", ["$PPID", "$$"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_start_that_is_killed_from_outside_is_tried_again(project, victim, number):
    project.script(
        "train.sh", f"[ -e once ] || {{ touch once; kill -{number:d} {victim}; sleep 9; }}; {TRAIN}"
    )
    result, _ = tune(project, "--trials", 1)
    assert (result["start"]["trial"], result["start"]["value"], result["interrupted"]) == (1, 19, 1)


def test_studies_are_listed_and_deleted(project):
    assert project.json("studies") == []
    tune(project, "--trials", 2)
    tune(project, "--trials", 1, "--study", "b", "--start", "x=7")
    rows = project.json("studies")
    assert [(row["study"], row["status"], row["trials"]) for row in rows] == [
        ("s", "finished", 2),
        ("b", "finished", 1),
    ]
    assert (rows[1]["dev_wer"], Path(rows[1]["model"]).name) == (10, "b")

    assert project("studies", "--delete", "").returncode == 2
    assert [row["study"] for row in project.json("studies", "--delete", "s")] == ["b"]
    assert [path.name for path in (project.folder / ".optuna-asr/logs").iterdir()] == ["study-b"]
    assert project.json("cache", "--clear")["stages"]["train"]["results"] == 1
    assert (project.folder / "models/s/model").exists()


def test_a_winner_that_is_built_again_competes_with_its_new_score(project):
    project.script("train.sh", "echo $(( $1 + $(cat noise$1) )) > $2/model")
    args = "--space", "x=2,3", "--trials", 2
    for x in (2, 3):
        (project.folder / f"noise{x}").write_text("10")
    assert tune(project, *args)[0]["best"]["value"] == 12
    for name in (".optuna-asr", "models"):
        shutil.rmtree(project.folder / name)
    (project.folder / "noise2").write_text("15")
    for _ in range(2):
        result, _ = tune(project, *args)
        assert (result["start"]["value"], result["best"]["value"], load(project).best_value) == (
            17,
            13,
            13,
        )
        assert Path(result["best"]["model"], "model").read_text() == "13\n"


@pytest.mark.mlflow
def test_mlflow_names_the_new_winner_when_the_old_one_is_built_again(project):
    project.script(
        "train.sh",
        "while [ -e wait ]; do sleep 0.05; done; echo $(( $1 + $(cat noise$1) )) > $2/model",
    )
    args = "--space", "x=2,3", "--trials", 2
    for x in (2, 3):
        (project.folder / f"noise{x}").write_text("10")
    tune(project, *args)
    for name in (".optuna-asr", "models"):
        shutil.rmtree(project.folder / name)
    (project.folder / "noise2").write_text("15")
    (project.folder / "wait").touch()
    client, runs = project.runs()
    parent = runs["s"].info.run_id
    client.delete_tag(parent, "best_trial")
    with project.start("tune", "s.toml", *args) as tuner:
        try:  # MLflow's process reads the trials before the first of them is replaced
            project.eventually(lambda: client.get_run(parent).data.tags.get("best_trial") == "0")
        finally:
            (project.folder / "wait").unlink()
        tuner.communicate(timeout=120)
    runs = project.runs()[1]
    assert (runs["s"].data.tags["best_trial"], runs["s"].data.metrics["best_dev_wer"]) == ("1", 13)
    assert runs["s-trial-0"].data.tags["can_win"] == "false"


def test_an_edit_that_is_undone_within_a_stage_leaves_no_result(project):
    project.script(
        "train.sh",
        f"touch began; until [ -e edited ]; do sleep 0.05; done; {TRAIN}; until [ -e undone ]; do sleep 0.05; done",
    )
    with project.start("tune", "s.toml", "--trials", 1, "--json") as tuner:
        project.eventually((project.folder / "began").exists)
        (project.folder / "lib.sh").write_text("BEST=4")
        (project.folder / "edited").touch()
        project.eventually(lambda: list(project.folder.glob(".optuna-asr/stages/*/out/model")))
        (project.folder / "lib.sh").write_text("BEST=7")
        (project.folder / "undone").touch()
        assert json.loads(tuner.communicate(timeout=120)[0])["best"]["value"] == 19


def test_a_module_that_is_edited_before_a_stage_imports_it_gives_no_result(cli):
    (cli.folder / "helper.py").write_text("K = 50")
    (cli.folder / "mine.py").write_text(
        "import pathlib\ndef f(x: int = 1) -> float:\n"
        "    if x == 2 and not pathlib.Path('once').exists():\n"
        "        pathlib.Path('once').touch()\n"
        "        pathlib.Path('helper.py').write_text('K = 1')\n"
        "    import helper\n    return helper.K + x\n"
    )
    args = "tune", "mine.py:f", "--space", "x=1,2", "--trials", 2
    done = cli(*args)
    assert (done.returncode, "helper.py has changed while a stage ran" in done.stderr) == (2, True)
    (cli.folder / "helper.py").write_text("K = 50")
    assert cli.json(*args)["best"]["dev"]["wer"] == 51
    assert [trial.value for trial in cli.trials("f")] == [51, None, 52]


def test_a_model_is_not_exported_into_an_input(project):
    done = project("tune", "s.toml", "--export", "data/best")
    assert (done.returncode, "within the input data" in done.stderr) == (2, True)
    assert not (project.folder / "calls").exists()
