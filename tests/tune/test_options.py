import contextlib
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from typer.testing import CliRunner

from optuna_asr.cli import app
from optuna_asr.errors import InputError
from optuna_asr.flow import Limits, Parameter
from optuna_asr.private_api import contains
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.spec.ranges import Choices, parse_range
from optuna_asr.tuner.spec.values import parse_duration

PARAMETERS = {
    "units": Parameter(int, 100, IntDistribution(50, 200), Limits(1, 9999)),
    "rate": Parameter(float, 0.1, None, Limits(0, 10)),
    "loss": Parameter(str, "mmi", None, ("mmi", "mpe", "smbr")),
}


def applied(ranges):
    return StudySpec.of({"space": ranges}).overrides.apply(PARAMETERS)


@pytest.mark.parametrize(
    ("text", "start", "search"),
    [
        ("units=10:1e3:log", 100, IntDistribution(10, 1000, log=True)),
        ("units = 300 : 400", 300, IntDistribution(300, 400)),
        ("units=16,128,64,128", 128, CategoricalDistribution([16, 128, 64])),
        ("units=32:256:step=32", 96, IntDistribution(32, 256, step=32)),
        ("rate=0:0.9:Step = 0.15", 0.15, FloatDistribution(0, 0.9, step=0.15)),
        ("rate=1:2", 1.0, FloatDistribution(1, 2)),
        ("loss=sMBR, mpe", "smbr", CategoricalDistribution(["smbr", "mpe"])),
    ],
)
def test_a_range_replaces_the_recipes_and_holds_the_start(text, start, search):
    parameter = applied(ranges=[text])[text.partition("=")[0].strip()]
    assert (parameter.start, type(parameter.start), parameter.search) == (
        start,
        type(start),
        search,
    )


@given(st.sampled_from(list(PARAMETERS)), st.text("0129.:,-e logmpinfa", max_size=9))
def test_any_text_gives_a_sound_range_or_a_message(name, text):
    with contextlib.suppress(InputError):
        parameter = applied(ranges=[f"{name}={text}"])[name]
        assert contains(parameter.search, parameter.start)
    with contextlib.suppress(InputError):
        assert parse_duration("--budget", text) > 0


@pytest.mark.parametrize(
    "forms",
    [
        [IntDistribution(8, 64, log=True), "8:64:log", {"low": 8, "high": 64, "log": True}],
        [IntDistribution(8, 64, step=8), "8:64:step=8", {"low": 8, "high": 64, "step": 8}],
        [CategoricalDistribution([8, 64]), "8, 64", [8, 64], ("8", 64), {"choices": [8, 64]}],
    ],
)
def test_every_way_to_write_a_range_gives_the_same(forms):
    assert [applied({"units": form})["units"].search for form in forms] == [forms[0]] * len(forms)


@given(st.lists(st.text('a1,:" ', min_size=1).map(str.strip).filter(bool), min_size=2))
def test_choices_come_back_from_their_text(values):
    choices = Choices(tuple(values))
    if not values[0][0].isdigit():  # 1:2:a,b could be meant as an interval
        assert parse_range("x", str(choices)) == choices


@pytest.mark.parametrize(
    ("option", "text", "start"),
    [
        ("space", "1e-4:1e-2:log", 0.001),
        ("space", "2:8", 5),
        ("space", "0:1:step=0.25", 0.5),
        ("space", "1,2", 1),
        ("space", "0.1,0.10", "0.1"),
        ("space", "cuda:0,cpu", "cuda:0"),
        ("space", '"2,2,3","2,4,4"', "2,2,3"),
        ("set", "007", "007"),
        ("set", "1:2", "1:2"),
    ],
)
def test_the_type_of_a_commands_parameter_follows_how_it_is_written(option, text, start):
    found = StudySpec.of({option: [f"x={text}"]}).overrides.inferred_parameters()["x"]
    assert (found.start, found.kind) == (start, type(start))


def test_the_command_line_has_every_option_of_a_study():
    typed = {
        option for p in typer.main.get_command(app).commands["tune"].params for option in p.opts
    }
    known = {field.alias or name for name, field in StudySpec.model_fields.items()}
    spelled = {"--" + name.replace("_", "-") for name in known - {"recipe", "command", "pruner"}}
    assert typed - {"recipe", "--json"} == spelled


def test_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"optuna-asr {version('optuna-asr')}\n"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("0.5s", 0.5), ("10m", 600), ("1H 30min", 5400), ("2d", 172800)],
)
def test_durations(text, seconds):
    assert parse_duration("--budget", text) == seconds


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("tune rm_ml", "Unknown recipe 'rm_ml'. Did you mean 'rm-ml'?"),
        ("tune missing.py:f", "missing.py: no such recipe file"),
        ("tune rm-ml --corpus nowhere", "nowhere: no such corpus folder"),
        ("tune rm-ml --corpus .", "no known corpus layout"),
        ("tune rm-ml --lexicon nothing.txt", "Cannot read nothing.txt: No such file"),
        ("tune rm-ml --lm .", "Cannot read .: Is a directory"),
        ("run rm-ml --dev-speakers nothing.txt", "Cannot read nothing.txt: No such file"),
        ("tune rm-ml --set state=3", "Unknown parameter 'state'. Did you mean 'states'?"),
        ("run rm-ml --set states", "expected NAME=VALUE"),
        ("run rm-ml --set states=2.5", "'2.5' is not a whole number"),
        ("run rm-ml --set states=-1", "-1 is not between 1 and 50000"),
        ("run rm-ml --set beam=nan", "'nan' is not a number"),
        ("run mgb-ng --set criterion=ctc", "'ctc' is not one of mmi, mpe, smbr"),
        ("tune rm-ml --space states=9:3", "LOW must be less than HIGH"),
        ("tune rm-ml --space states=3:9:lg", "only ':log'"),
        ("tune rm-ml --space states=3:9:step=4", "must lead from LOW to HIGH"),
        ("tune rm-ml --space states=3:9:step=0", "must lead from LOW to HIGH"),
        ("tune mgb-ng --space dropout=0:0.5:log", "must begin above 0"),
        ("tune rm-ml --space states=3:9 --set states=4", "already given by --set"),
        ("tune rm-ml --set states=200 --set gaussians=900", "No parameter is left to search"),
        ("tune rm-ml --start states=99999", "not between 1 and 50000"),
        ("tune rm-ml --start states=9000", "it is outside the range 100:300:log"),
        ("tune rm-ml --start beam=9", "it is not searched"),
        ("tune missing.toml", "missing.toml: No such file"),
        ("tune reverb --rirs nowhere", "--rirs nowhere: no such folder"),
        ("tune rm-ml --sampler cmaes", "Did you mean 'cma-es'?"),
        ("tune rm-ml --budget soon", "--budget soon: expected a time"),
        ("tune rm-ml --trial-limit 0", "--trial-limit 0: expected a time above zero"),
        ("tune rm-ml --device gpu", "expected cpu, cuda or cuda:N"),
        ("tune rm-ml --device cuda:99", "--device cuda:99: torch"),
        ("tune mgb-ng --backend k2", "Install the wheel for torch"),
        ("tune rm-ml --backend k3", "Choose from: builtin, k2"),
        ("tune rm-ml --at-most rtf", "expected NAME=NUMBER"),
        ("tune rm-ml --cache-limit 5", "expected a size"),
        ("tune rm-ml --launcher no-such-program", "no such program"),
        ("tune rm-ml --export /", "is not an exported model"),
        ("tune rm-ml --metric kaldi", "comes after --"),
        ("tune rm-ml --space a=1:2 -- echo {a}", "either a RECIPE, or --"),
        ("tune --space lr=1:2 -- echo {lrr}", "Did you mean 'lr'"),
        ("tune --space lr=1:2 -- echo", "has {lr}, so it has no effect"),
        ("tune --space out=1:2 -- echo {out}", "names two things"),
        ("tune --space lr=0:1e-2:log -- echo {lr}", "must begin above 0"),
        ("tune --space lr=1:2 --metric WER.* -- echo {lr}", "needs brackets around the number"),
        ("tune --space lr=1:2 --metric ([ -- echo {lr}", "not a regular expression"),
        ("tune --space lr=1:2 --metric kaldy -- echo {lr}", "Did you mean 'kaldi'"),
        ("tune --space lr=1:2 --corpus an4 -- echo {lr}", "--corpus has no effect"),
        ("tune rm-ml --workers 0", "workers must be a whole number from 1 to 1024, not 0"),
        ("tune --space x=1:2 --metric-unit pc -- echo {x}", "must be 'percent' or 'fraction'"),
        ("run", "either a RECIPE, or --"),
        ("studies --delete x", "optuna.db does not exist"),
        ("report", "optuna.db does not exist"),
        ("transcribe . a.wav", "is not an exported model"),
        ("transcribe .", "either audio files or --corpus"),
        ("init rm-ml --output a.yaml", "ends in .toml"),
        ("tune rm-ml --storage postgresql://me:x@secret@127.0.0.1:1/db", "as %40"),
        ("tune rm-ml --storage postgresql://me:secret@127.0.0.1:1/db", "Cannot open --storage"),
        ("tune rm-ml --storage no/folder/x.db", "Cannot open --storage"),
        ("tune rm-ml --storage nosuch://me:secret@127.0.0.1/db", "Cannot open --storage"),
    ],
)
def test_bad_input_gets_one_message_and_no_trial(
    args, message, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    env = {"OPTUNA_ASR_CACHE": str(tmp_path_factory.getbasetemp() / "options")}
    env |= dict.fromkeys(
        ("OMP_NUM_THREADS", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "OPENBLAS_NUM_THREADS")
    )  # so that they are restored
    result = CliRunner().invoke(app, args.split(), env=env)
    assert (result.exit_code, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert message in line
    assert "secret" not in line
    assert not list(tmp_path.iterdir())


def test_help_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "optuna_asr", "tune", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "optuna", "torch", "mlflow", "lhotse", "rich"}
    assert "--trial-limit" in done.stdout


@pytest.mark.parametrize("command", [x.callback.__name__ for x in app.registered_commands])
def test_every_commands_help_has_an_example(command):
    assert f"  optuna-asr {command}" in CliRunner().invoke(app, [command, "--help"]).stdout
