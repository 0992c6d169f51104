"""The examples in the README and the manual."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import typer
from nbclient import NotebookClient

from optuna_asr.asr.data.layouts import DEMO, read_layout
from optuna_asr.cli import app
from optuna_asr.tuner.spec.study_file import read_spec

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "recipes/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(kind):
    found = [
        (page, text)
        for page in PAGES
        for text in re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(), re.S | re.M)
    ]
    return [pytest.param(text, id=f"{page.stem}-{n}") for n, (page, text) in enumerate(found)]


@pytest.fixture(scope="module")
def after_the_demo(tuned, new_cli):
    """A folder of its own, so that other tests meet none of the studies begun here."""
    cli = new_cli()
    shutil.copy(tuned[0].folder / "optuna.db", cli.folder)
    shutil.copytree(tuned[0].folder / "models", cli.folder / "models")
    (cli.folder / ".optuna-asr").symlink_to(tuned[0].folder / ".optuna-asr")
    return cli


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["optuna-asr"]]


@pytest.mark.parametrize("text", blocks("sh test"))
def test_commands_on_the_demo_run(text, after_the_demo):
    for words in commands(text):
        done = after_the_demo(*words)
        assert (done.returncode, "\x1b" in done.stdout + done.stderr) == (0, False), done.stderr


def test_the_other_commands_parse():
    group, every = (
        typer.main.get_command(app),
        [x for block in blocks("sh") for x in commands(block.values[0])],
    )
    assert len(every) > 8
    for name, *words in every:
        assert group.commands[name].make_context(name, words).params


@pytest.mark.parametrize("text", blocks("python"))
def test_python_runs(text, after_the_demo):
    shutil.copy(DEMO / "audio/voice50.opus", after_the_demo.folder / "call.wav")
    done = subprocess.run(
        [sys.executable, "-c", text], cwd=after_the_demo.folder, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def test_the_notebook_tunes_plots_and_transcribes(after_the_demo):
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    NotebookClient(notebook, timeout=500).execute(cwd=after_the_demo.folder)
    tuned, widened, plots, words, own = (x.outputs for x in notebook.cells if x.cell_type == "code")
    assert "5/5 trials" in "".join(output.text for output in tuned)
    assert "5 still valid, 0 outdated" in "".join(output.get("text", "") for output in widened)
    assert sum("image/png" in output.get("data", {}) for output in plots) == 2
    said = next(x for x in read_layout(DEMO).parts["test"] if "voice50" in x.audio).words
    heard = [line.split()[-1] for line in words[0].text.splitlines()]
    assert len(set(heard) & set(said)) >= 2
    assert own[-1].output_type == "execute_result"


@pytest.mark.parametrize(
    "text",
    [
        *blocks("toml"),
        *(
            pytest.param(p.read_text(), id=p.parent.name)
            for p in sorted(ROOT.glob("recipes/*/*.toml"))
        ),
    ],
)
def test_study_files_open(text, tmp_path):
    (path := tmp_path / "a.toml").write_text(text)
    assert read_spec({"recipe": path}).recipe != str(path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
