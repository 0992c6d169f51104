import contextlib
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.errors import InputError
from optuna_asr.tuner.spec.study_file import read_spec

# Every form that the first release reads. Add to it; change nothing.
STUDY = """\
recipe = "toy.py:toy"
sampler = "random"
trials = 3
budget = "1h"
trial_limit = 600
seed = 4

[space]
size = { start = 9, low = 2, high = 12, log = true }
shift = [0.5, -1, 2]

[start]
shift = 2

[set]
fault = "none"
"""


def read(folder, text, **typed):
    (folder / "study.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_spec({"recipe": folder / "study.toml", **typed})


def test_a_study_file_runs_resumes_and_yields_to_the_command_line(cli):
    (folder := cli.folder / "studies").mkdir()
    shutil.copy(Path(__file__).with_name("toy.py"), folder)
    (folder / "a.toml").write_text(STUDY)
    result = cli.json("tune", "studies/a.toml")
    assert (result["study"], result["trials"]["complete"]) == ("toy-seed4", 3)
    assert result["start"]["params"] == {"size": 9, "shift": 2.0, "fault": "none"}
    assert cli.json("tune", "studies/a.toml", "--trials", 4)["trials"]["complete"] == 4
    assert cli.json("run", "studies/a.toml", "--set", "size=7")["dev"]["errors"] == 20
    moved = cli("tune", "studies/a.toml", "--start", "size=3")
    assert "start (trial 4)" in moved.stdout
    assert "start of size was 9 and is now 3" in moved.stderr


def test_the_other_forms_of_a_range(tmp_path):
    text = """recipe = "x"
    [space]
    a = { low = 1, high = 9, step = 2 }
    b = { choices = ["u", "v"], start = "v" }
    c = "1:2:log"
    """
    spec = read(tmp_path, text)
    assert list(map(str, spec.space.values())) == ["1:9:step=2", "u,v", "1:2:log"]
    assert spec.start == {"b": "v"}


def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    assert read(tmp_path, "\ufeff" + STUDY.replace("\n", "\r\n")) == read(tmp_path, STUDY)


def test_files_are_found_beside_the_study_file(tmp_path):
    text = 'recipe = "rm-ml"\ncorpus = "speech"\nlm = "a.arpa"\nstorage = "b.db"\nlexicon = "/c"'
    spec = read(tmp_path, text)
    found = [Path(getattr(spec, key)) for key in ("corpus", "lm", "storage", "lexicon")]
    assert found == [tmp_path / "speech", tmp_path / "a.arpa", tmp_path / "b.db", Path("/c")]
    assert read(tmp_path, text, corpus="here").corpus == "here"
    assert read(tmp_path, 'recipe = "rm-ml"\ncorpus = "an4"').corpus == "an4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no recipe"),
        ("recipe = rm-ml", "not valid TOML.*line 1"),
        ("trails = 3", "Did you mean 'trials'"),
        ("Trials = 3", "Did you mean 'trials'"),
        ("trials = 0", "trials must be a whole number from 1"),
        ("workers = true", "workers must be a whole number"),
        ("corpus = 3", "corpus must be text"),
        ("allow_commands = true", "Unknown key 'allow_commands'"),
        ("space = 3", r"write \[space\]"),
        ("[set]\nbeam = 9\ntrials = 3", "Move it above"),
        ("[set]\nbeam = [1, 2]", "beam must be a number or text"),
        ("[space]\nbeam = { low = 1 }", "beam needs low, high"),
        ("[space]\nbeam = { low = 1, high = 2, log = 'no' }", "beam needs low, high"),
        ("[space]\nbeam = { low = 1, hihg = 2 }", "Did you mean 'high'"),
        ("recipe = 'é'".encode("utf-16"), "not UTF-8"),
        pytest.param("#" * 1_000_001, "at most a million", id="huge"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_fault_gets_a_message_that_names_the_file(tmp_path, text, message):
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        read(tmp_path, text)


VALUES = [
    "3",
    "1.5",
    "'x'",
    "'~nobody/x'",
    "true",
    "[]",
    "[[1]]",
    "{}",
    "{choices = 1}",
    "07:32:00",
]
KEYS = ["recipe", "lm", "seed", "budget", "storage", "set", "space.a", "start.a", "space.a.low"]


@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES)))
def test_any_table_gives_options_or_a_message(tmp_path_factory, table):
    with contextlib.suppress(InputError):
        spec = read(tmp_path_factory.getbasetemp(), "\n".join(map(" = ".join, table.items())))
        assert all(isinstance(value, str) for value in [*spec.fixed.values(), *spec.start.values()])
