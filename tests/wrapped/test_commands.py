import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from optuna_asr.processes import gpu_shares
from optuna_asr.tuner.study.records import metrics_of

BOWL = 'echo "%WER $(( ($1 - 3) * ($1 - 3) + 10 )).5 [ 1 / 2 ]"'
STUDY = """\
format = 1
recipe = "command"
sampler = "random"

[space]
size = { choices = [1, 2], start = 1 }
lm = "1:9"

[[stage]]
name = "train"
model = true
run = ["./train.sh", "{size}", "{out}"]
inputs = ["data"]
metrics = { size_mb = 'size (\\d+)' }

[[stage]]
name = "dev"
run = ["./decode.sh", "{train}", "{lm}", "{out}", 0]
metric = "kaldi"

[[stage]]
name = "test"
test = true
run = ["./decode.sh", "{train}", "{lm}", "{out}", 1]
metric = "kaldi"
"""


@pytest.fixture
def staged(cli):
    (cli.folder / "data").mkdir()
    (cli.folder / "data/text").write_text("a")
    (cli.folder / "mine.toml").write_text(STUDY)
    cli.script(
        "train.sh",
        'echo train >> calls; echo "size $1"; echo $1 > $2/model; head -c 900000 /dev/zero > $2/big',
    )
    errors = "$(( 100 - 20 * $(cat $1/model) + $2 + $4 ))"
    cli.script(
        "decode.sh", f'echo decode$4 >> calls; echo "%WER 0 [ {errors} / 1000, 0 ]" > $3/wer_7'
    )
    return cli


def calls(cli):
    found = (cli.folder / "calls").read_text().split()
    (cli.folder / "calls").write_text("")
    return found


@pytest.mark.mlflow
def test_one_line_tunes_a_script_without_a_shell_or_torch(cli):
    cli.script(
        "run.sh", f'printf "%s\\n" "$2" "$3" "$MASTER_PORT" > "$4/seen"; echo $1 >> calls; {BOWL}'
    )
    nasty = "a b; touch pwned $(touch pwned) {x}"
    args = (
        "tune",
        "--space",
        "x=1:11",
        "--set",
        f"y={nasty}",
        "--metric",
        "%WER ([0-9.]+)",
        "--json",
    )
    command = "--", "./run.sh", "{x}", "{y}", "{port}", "{out}"
    done = cli(*args, "--trials", 12, *command, PYTHONPROFILEIMPORTTIME="1")
    result = json.loads(done.stdout)
    assert (result["study"], result["start"]["value"], result["best"]["value"]) == (
        "run",
        19.5,
        10.5,
    )
    assert result["best"]["params"] == {"x": 3, "y": nasty}
    text, port, variable = Path(result["best"]["model"], "seen").read_text().splitlines()
    assert (text, port) == (nasty, variable)
    assert not (cli.folder / "pwned").exists()
    assert not {"torch", "lhotse", "numba"} & {
        x.split("|")[-1].strip() for x in done.stderr.splitlines()
    }
    assert cli.runs()[1]["run-trial-0"].data.metrics["dev_wer"] == 19.5

    # A finished study runs nothing, and a new one trusts no old result: its data may have changed.
    calls = cli.folder / "calls"
    assert len(calls.read_text().split()) == 11  # the twelfth repeats a point
    assert json.loads(cli(*args, "--trials", 12, *command).stdout)["best"] == result["best"]
    assert cli(*args, "--trials", 1, "--study", "b", *command).returncode == 0
    assert len(calls.read_text().split()) == 12

    rebuild = shlex.split(cli.json("report", "run")["rebuild"])
    rebuilt = json.loads(cli(rebuild[1], "--json", *rebuild[2:]).stdout)
    assert (rebuilt["value"], rebuilt["params"]) == (10.5, result["best"]["params"])


def test_a_python_script_finds_its_neighbours_and_gets_its_share(cli):
    (cli.folder / "helper.py").write_text("import os\nenv = os.environ")
    (cli.folder / "job.py").write_text(
        "import sys, time\nfrom helper import env\ntime.sleep(0.5)\n"
        "print('optuna-asr: wer=1', 'gpu=' + env['CUDA_VISIBLE_DEVICES'], 'threads=' + sys.argv[2])"
    )
    args = (
        "--space",
        "x=0.0:1",
        "--trials",
        4,
        "--workers",
        2,
        "--",
        sys.executable,
        "job.py",
        "{x}",
        "{threads}",
    )
    assert cli("tune", *args, CUDA_VISIBLE_DEVICES="4,6", OMP_NUM_THREADS="3").returncode == 0
    metrics = [metrics_of(trial) for trial in cli.trials("job")]
    assert {(own["gpu"], own["threads"]) for own in metrics} == {(4, 3), (6, 3)}


@pytest.mark.parametrize(
    ("workers", "shares"), [(1, ["0,1,2,3"]), (2, ["0,2", "1,3"]), (5, [*"01230"])]
)
def test_workers_spread_over_the_gpus(workers, shares, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    assert [share["CUDA_VISIBLE_DEVICES"] for share in gpu_shares(workers)] == shares


def test_first_trials_that_fail_alike_stop_the_study_and_do_not_count_once_mended(cli):
    cli.script("run.sh", f"{BOWL}; echo 'no such [b]model'; exit 7")
    args = (
        "tune",
        "--space",
        "x=0:9",
        "--trials",
        4,
        "--metric",
        "%WER ([0-9.]+)",
        "--",
        "./run.sh",
        "{x}",
    )
    done = cli(*args)
    assert done.returncode == 1
    assert "The first 3 trials all failed alike" in done.stderr
    assert (
        "exited with status 7.\n  | [run] started\n  | [run] ./run.sh 4\n  | %WER 11.5 [ 1 / 2 ]\n  | no such [b]model"
        in done.stderr
    )
    cli.script("run.sh", BOWL)
    assert "4 complete, 0 pruned, 0 failed, 3 outdated" in cli(*args).stdout
    assert cli.trials("run")[3].params == {"x": 4}


def test_an_earlier_trials_result_file_is_not_read(cli):
    cli.script("run.sh", f"sleep 0.05; [ $1 != 4 ] || {BOWL} > result.txt")
    args = (
        "--space",
        "x=0:9",
        "--trials",
        2,
        "--metric",
        "WER ([0-9.]+)",
        "--metric-file",
        "res*.txt",
    )
    assert "1 complete, 0 pruned, 1 failed" in cli("tune", *args, "--", "./run.sh", "{x}").stdout


def test_a_hopeless_curve_is_cut(cli):
    report = 'for i in 1 2 3 4; do echo "optuna-asr: step=$i dev_wer=$(( $1 - i ))"; [ $1 -lt 50 ] || sleep 1.5; done'
    cli.script("run.sh", f'{report}; echo "optuna-asr: wer=$(( $1 - 4 ))"')
    args = "--space", "x=10,11,12,90", "--trials", 3, "--", "./run.sh", "{x}"
    cli("tune", *args[:3], 1, *args[4:])
    import optuna

    study = optuna.load_study(study_name="run", storage=f"sqlite:///{cli.folder}/optuna.db")
    for x in (11, 12, 90):
        study.enqueue_trial({"x": x})
    assert "3 complete, 1 pruned" in cli("tune", *args[:3], 4, *args[4:]).stdout


@pytest.mark.parametrize("stop", ["limit", "end", signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_its_trial(cli, stop):
    daemon = "(setsid bash -c 'sleep 600' > /dev/null 2>&1 &)"
    cli.script(
        "run.sh",
        f"{daemon}; sleep 600 & touch started; [ $2 = end ] || wait; echo optuna-asr: wer=1",
    )
    limit = ["--trial-limit", "1s"] * (stop == "limit")
    with cli.start(
        "tune", "--space", "x=0:9", "--trials", 1, *limit, "--", "./run.sh", "{x}", stop
    ) as tuner:
        cli.eventually((cli.folder / "started").exists)
        if not isinstance(stop, str):
            tuner.send_signal(stop)
        tuner.communicate(timeout=120)
    assert (tuner.returncode == 0) == (stop == "end")
    cli.eventually(lambda: not cli.processes())


def test_stages_run_again_only_after_what_changed(staged):
    result = staged.json("tune", "mine.toml", "--trials", 8)
    first, best = calls(staged), result["best"]
    assert (first.count("train"), first.count("decode1"), result["study"]) == (2, 2, "mine")
    wer = (60 + best["params"]["lm"]) / 10
    assert (best["value"], best["test_value"]) == pytest.approx((wer, wer + 0.1))
    assert Path(best["model"], "model").read_text() == "2\n"

    def rerun():
        assert staged.json("run", "mine.toml")["value"] == 8.5
        return calls(staged)

    (staged.folder / "train.sh").touch()
    assert rerun() == []
    with (staged.folder / "decode.sh").open("a") as script:
        script.write("# edited")
    assert rerun() == ["decode0", "decode1"]
    (staged.folder / "data/text").write_text("b")
    assert rerun() == ["train", "decode0", "decode1"]


def test_the_winner_keeps_a_constraint_and_the_front_has_the_rest(staged):
    result = staged.json("tune", "mine.toml", "--trials", 8, "--at-most", "size_mb=1.5")
    assert result["best"]["params"]["size"] == 1
    assert min(point["wer"] for point in result["front"]) < result["best"]["value"]
    speeds, wers = ([point[key] for point in result["front"]] for key in ("seconds", "wer"))
    assert (speeds, wers) == (sorted(speeds), sorted(wers, reverse=True))
    done = staged("tune", "mine.toml", "--study", "b", "--at-most", "size=1")
    assert (done.returncode, "Did you mean 'size_mb'" in done.stderr) == (2, True)


def test_a_small_cache_keeps_the_start_and_the_best(staged):
    args = "tune", "mine.toml", "--space", "size=-3:4", "--trials", 8, "--cache-limit", "1M"
    result = staged.json(*args)
    assert len({trial.params["size"] for trial in staged.trials("mine")}) > 3
    kept = {path.read_text() for path in staged.folder.glob(".optuna-asr/stages/train-*/out/model")}
    assert kept == {f"{result[role]['params']['size']}\n" for role in ("start", "best")}
    assert staged.json("cache", "--clear")["stages"]["train"]["results"] == len(kept)
    assert staged.json("cache", "--clear", "--all")["bytes"] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("inputs =", "input =", "Did you mean 'inputs'"),
        ('["data"]', '["dta"]', "'dta' names nothing"),
        ('["./train.sh", "{size}", "{out}"]', '"./train.sh {size}"', "no shell splits it"),
        ('"{train}"', '"{test}"', "Unknown placeholder 'test'"),
        ('"{train}"', '"{size}"', "No command has {train}"),
        ("./train.sh", "./absent.sh", "Cannot run ./absent.sh: No such file"),
        ("format = 1", "format = 2", "Upgrade"),
    ],
)
def test_a_fault_in_the_stages_gets_one_message(staged, old, new, message):
    (staged.folder / "mine.toml").write_text(STUDY.replace(old, new))
    done = staged("run", "mine.toml")
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_the_template_for_scripts_runs(cli):
    assert cli("init", "command").returncode == 0
    for folder in ("conf", "data/train", "data/dev", "data/test"):
        (cli.folder / folder).mkdir(parents=True)
    cli.script("train.sh", "true")
    cli.script("decode.sh", 'echo "%WER $2"')
    assert cli.json("run", "study.toml")["test_value"] == 10
    assert "exists" in cli("init", "command").stderr


def test_a_configuration_file_is_filled_in_and_left_as_it_is(cli):
    text = "lr: {lr}\r\nlayers: '{layers}'\r\nname: '{epoch}-{{lr}}-${lr}'\r\nto: {out}\r\n"
    (cli.folder / "conf.yaml").write_bytes(text.encode())
    (cli.folder / "job.py").write_text(
        "import sys, yaml\nconf = yaml.safe_load(open(sys.argv[1].partition('=')[2]))\n"
        "open(conf['to'] + '/seen', 'w').write(conf['layers'] + ' ' + conf['name'])\n"
        "print('optuna-asr: wer=%s' % (conf['lr'] * 1e6))"
    )
    args = "--space", "lr=1e-5:1e-3:log", "--start", "lr=1e-5", "--space", 'layers="2,2,3","2,4"'
    done = cli(
        "tune", *args, "--trials", 1, "--json", "--", sys.executable, "job.py", "--config=conf.yaml"
    )
    best = json.loads(done.stdout)["best"]
    assert best["value"] == pytest.approx(10)
    assert Path(best["model"], "seen").read_text() == "2,2,3 {epoch}-{lr}-${lr}"
    assert (cli.folder / "conf.yaml").read_bytes() == text.encode()


def test_the_first_result_decides_whether_all_are_fractions(cli):
    args = "tune", "--space", "x=0.25,1.02,0.2", "--trials", 3, "--metric", "wer ([0-9.]+)"
    command = "--", "echo", "wer", "{x}"
    done = cli(*args, *command)
    assert sorted(trial.value for trial in cli.trials("echo")) == [20, 25, 102]
    assert done.stderr.count("taken as a fraction") == 1
    assert "--metric-unit fraction" in cli.json("report")["rebuild"]
    done = cli(*args, "--metric-unit", "percent", "--json", *command)
    assert json.loads(done.stdout)["best"]["value"] == 0.2


def test_lack_of_gpu_memory_is_a_cut_and_failures_are_reported_one_by_one(cli):
    cli.script(
        "run.sh",
        "case $1 in big) echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1;; "
        "bad) echo 'no such layer'; exit 3;; esac; echo optuna-asr: wer=5",
    )
    cli("tune", "--space", "x=fine,big,bad", "--trials", 3, "--", "./run.sh", "{x}")
    report = cli.json("report")
    (failure,), (cut,) = report["failures"], report["pruned"]
    assert (cut["params"], "Out of memory" in cut["reason"]) == ({"x": "big"}, True)
    assert (failure["params"], failure["last_lines"][-1]) == ({"x": "bad"}, "no such layer")
    assert Path(failure["log"]).is_file()
    assert report["best"]["model"] is None
    assert "x=bad: ./run.sh exited with status 3.\n" in cli("report").stdout


def test_a_quick_edit_to_an_imported_module_is_not_hidden_by_its_bytecode(cli):
    (cli.folder / "job.py").write_text("import helper\nprint(f'optuna-asr: wer={helper.WER}')")
    (cli.folder / "s.toml").write_text(
        f'[[stage]]\nname = "dev"\nrun = ["{sys.executable}", "job.py"]'
    )
    helper = cli.folder / "helper.py"
    for wer, nanoseconds in ((10, 1), (50, 900_000_000)):
        helper.write_text(f"WER = {wer}")
        os.utime(helper, ns=(0, 4_000_000_000 * 10**9 + nanoseconds))
        assert cli.json("run", "s.toml", PYTHONDONTWRITEBYTECODE="")["value"] == wer
