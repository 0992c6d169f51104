"""What counts as a command's data and code, and when its stamps change."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.errors import InputError
from optuna_asr.wrapped import shell, stamps
from optuna_asr.wrapped.inputs import code_of, fingerprint


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:/usr/bin:/bin")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    write(tmp_path, {"tools/decoder": "#!/bin/sh\n", "project/empty": ""})
    return tmp_path / "project"


def test_an_input_is_a_file_a_folder_or_a_pattern(project):
    write(project, dict.fromkeys(["d/a.scp", "d/e/b", "d/.hidden", "d/__pycache__/c"], "x"))
    (project / "d/loop").symlink_to(project / "d")
    (project / "d/broken").symlink_to("absent")
    os.mkfifo(project / "d/pipe")
    assert list(fingerprint("d", project)) == ["d/a.scp", "d/e/b"]
    assert list(fingerprint("d/*.scp", project)) == ["d/a.scp"]
    assert list(fingerprint(f"{project}/d/.hidden", project)) == ["d/.hidden"]
    with pytest.raises(InputError, match="'d/z\\*' names nothing"):
        fingerprint("d/z*", project)


def test_stamps_survive_a_copy_to_another_place_and_a_touch(project, tmp_path):
    write(project, {"d/small": "x", "d/large": "x" * 2_000_000, "run.sh": "decoder"})

    def all_stamps(folder):
        outside = fingerprint(f"{tmp_path}/tools", folder)
        return fingerprint("d", folder), outside, code_of(["sh", "run.sh"], folder)

    before = all_stamps(project)
    moved = shutil.copytree(project, tmp_path / "far/away")
    os.utime(moved / "d/small", (1, 1))
    os.utime(moved / "run.sh", (1, 1))
    assert all_stamps(moved) == before


@pytest.mark.parametrize("size", [100_000, 2_000_000])
def test_every_quick_edit_of_one_byte_changes_the_stamp(project, size):
    write(project, {"data": "x" * size})
    seen = set()
    for byte in b"abcde":
        with (project / "data").open("r+b") as file:
            file.seek(50_000)
            file.write(bytes([byte]))
        seen.add(fingerprint("data", project)["data"])
    assert len(seen) == 5


def test_a_large_file_replaced_with_its_date_kept_changes_its_stamp(project):
    seen = set()
    for letter in "ab":
        write(project, {"data": letter * 2_000_000})
        os.utime(project / "data", (1, 1))
        seen.add(fingerprint("data", project)["data"])
    assert len(seen) == 2


def test_a_file_is_read_once_it_has_settled_and_again_after_an_edit(project, monkeypatch):
    reads = []
    read = stamps.until_changed(lambda path: reads.append(path.read_text()))
    read(project / "empty")
    read(project / "empty")
    assert reads == ["", ""]
    later = time.time_ns() + 10**10
    monkeypatch.setattr(stamps.time, "time_ns", lambda: later)
    read(project / "empty")
    read(project / "empty")
    write(project, {"empty": "new"})
    read(project / "empty")
    assert reads == ["", "", "", "new"]


def test_python_imports_are_followed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/lib:{tmp_path}/site-packages")
    write(tmp_path, {"lib/shared.py": "", "site-packages/installed.py": ""})
    used = {
        "bin/train.py": "import os, beside, installed\ndef f():\n    from pkg.sub import late, name",
        "bin/beside.py": "import shared, sys\nsys.path.append('extra')\nimport added",
        "extra/added.py": "importlib.import_module('by_name')",
        "by_name.py": "def does not parse",
        "pkg/__init__.py": "",
        "pkg/sub/late.py": "from .. import up\nfrom .near import x",
        "pkg/sub/near.py": "from . import late",
        "pkg/up.py": "",
    }
    write(project, used | {"unused.py": "", "pkg/unused.py": ""})
    before = code_of(["python", "-u", "bin/train.py", "{out}"], project)
    assert set(before) == {*used, "shared.py"}
    write(project, {"by_name.py": "def does not PARSE"})
    after = code_of(["python", "-u", "bin/train.py", "{out}"], project)
    assert [name for name in before if before[name] != after[name]] == ["by_name.py"]


FILES = {
    "a.py": "import helper",
    "helper.py": "",
    "pkg/__main__.py": "",
    "local/b.sh": "#!/bin/sh\n",
    "local/c.sh": '#!/bin/sh\nhere=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)\n. "$here/b.sh"',
    "path.sh": "export PATH=$PWD/bin:$PATH",
    "bin/align": "#!/bin/sh\n",
    "x.yaml": "",
    "conf/y.json": "",
    "results.yaml": "",
    "data.json": "",
    "train.log": "",
}
A = {"a.py", "helper.py"}


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("decoder --config=x.yaml conf/y.json", {"decoder", "x.yaml", "conf/y.json"}),
        ("python a.py x.yaml data.json train.log results.yaml", {*A, "x.yaml"}),
        ("python a.py --save_config x.yaml", A),
        ("python a.py --output=x.yaml {out}/x.yaml", A),
        ("python3 -m pkg", {"pkg/__main__.py"}),
        ("python -m a", A),
        ("env A=1 timeout 5 decoder", {"decoder"}),
        ("torchrun --nproc 2 a.py", A),
        ("torchrun -m a", A),
        ("bash -o pipefail local/c.sh", {"local/c.sh", "local/b.sh"}),
        ("cat train.log", set()),
        ("absent " + "x" * 5000 + ".py", set()),
    ],
)
def test_the_code_of_a_command_line(project, line, names):
    write(project, FILES)
    assert set(code_of(line.split(), project)) == names


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("cat train.log | sed s/a/b/ | decoder > results.yaml 2>&1", {"decoder"}),
        ("if true; then A=1 local/c.sh; fi", {"local/c.sh", "local/b.sh"}),
        ('wer="$(python a.py)"; x=`decoder`', {*A, "decoder"}),
        (". ./path.sh\nalign", {"path.sh", "align"}),
        ("align", set()),
        ("$cmd JOB=1:4 train.log sort \\| \\\n  decoder", {"decoder"}),
        ("d=${UNSET:-local}; $d/b.sh", {"local/b.sh"}),
        ("(cd local && ./b.sh); python a.py", {"local/b.sh", *A}),
        ("for s in local/b.sh; do $s; done", {"local/b.sh"}),
        ("sh -ec 'python -c \"import helper\"'", {"helper.py"}),
        ("python - <<END\nimport helper\nEND\ndecoder", {"helper.py", "decoder"}),
        ("# decoder\necho 'a; decoder' a.py\ncat <<END\ndecoder\nEND", set()),
        ("c=x.yaml; decoder --config $c", {"decoder", "x.yaml"}),
        ("python a.py x.yaml; decoder --config x.yaml", {*A, "decoder"}),
        ("sed -i s/a/b/ x.yaml; decoder --config x.yaml", {"decoder"}),
        ("echo 'import helper' > a.py; python a.py", set()),
        ("./run.sh", set()),
    ],
)
def test_the_code_of_a_shell_script(project, code, names):
    write(project, FILES | {"run.sh": code})
    assert set(code_of(["bash", "run.sh"], project)) == {"run.sh", *names}


def test_running_a_script_that_writes_code_leaves_its_stamps(project):
    code = """set -e
        mkdir -p work conf
        echo "lr: $1" > conf/made.yaml
        echo "# $1" | tee made.sh
        cp local/b.sh work/
        cp -r local work
        sh made.sh
        decoder --config conf/made.yaml
        cd work; ./b.sh; local/b.sh
    """
    write(project, FILES | {"run.sh": code})
    before = code_of(["sh", "run.sh", "1"], project)
    assert {"run.sh", "decoder"} <= set(before)
    for value in "12":
        subprocess.run(["sh", "run.sh", value], cwd=project, check=True, capture_output=True)
        assert code_of(["sh", "run.sh", "1"], project) == before


def test_a_program_is_known_by_its_content_wherever_it_is_installed(project, tmp_path, monkeypatch):
    def stamp(place, body):
        write(tmp_path, {f"{place}/tool": f"#!{tmp_path}/{place}/python\n{body}"})
        monkeypatch.setenv("PATH", f"{tmp_path}/{place}")
        return code_of(["tool"], project)

    assert stamp("one", "x = 1") == stamp("two", "x = 1") != stamp("two", "x = 2")


def test_a_local_script_does_not_hide_a_program_of_its_name(project, tmp_path):
    write(project, {"decoder": "#!/bin/sh\n"})
    command = ["sh", "-c", "./decoder; decoder"]
    before = code_of(command, project)
    write(tmp_path, {"tools/decoder": "#!/bin/sh\n# new"})
    assert code_of(command, project) != before


PIECES = [
    *"\"'`\\$(){}<>|;&#=\n\0 ",
    "$(",
    "<<",
    "a",
    "cd ",
    "eval ",
    "sh -c ",
    ". ",
    "..",
    "/",
    "python ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_accepted_as_shell_code(tmp_path_factory, pieces):
    found = code_of(["sh", "-c", "".join(pieces)], tmp_path_factory.getbasetemp())
    assert not any(Path(name).is_absolute() for name in found)


@given(st.lists(st.text("ab '\"\\$;#\n", min_size=1), min_size=1, max_size=4))
def test_quoted_words_are_read_back(words):
    (command,) = shell.parse(shlex.join(words))
    assert [text for word in command.words for text in shell.expand(word, {})] == words
