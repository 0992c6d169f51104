"""Options that several commands have, and what all commands do with errors and results."""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from optuna_asr import defaults
from optuna_asr.corpus_options import SPLIT_VERSION
from optuna_asr.errors import InputError, StudyError

CACHE = defaults.CACHE
STORAGE = defaults.STORAGE
# The commands' arguments whose names Python or a builtin has taken, and their options' own names
_RENAMED = {"settings": "set", "starts": "start", "from_studies": "from", "inputs": "input"}


def repeatable(name: str, form: str, text: str) -> Any:
    return Option(name, metavar=form, help=f"{text} Repeatable.")


Corpus = Annotated[
    str,
    Option(metavar="NAME|PATH", help="demo (synthetic), an4 (downloaded once), or your own data."),
]
Lexicon = Annotated[
    Path | None, Option(metavar="FILE", help="[default: the corpus's own, else spelling]")
]
Lm = Annotated[
    Path | None,
    Option(metavar="FILE", help="ARPA. [default: the corpus's own, else from the training text]"),
]
LmText = Annotated[
    Path | None, Option(metavar="FILE", help="More text for the LM, a sentence a line.")
]
SpeakerList = Annotated[
    Path | None, Option(metavar="FILE", help="Ids of the speakers in this split.")
]
SplitVersion = Annotated[
    int,
    Option(min=1, max=SPLIT_VERSION, metavar="N", help="1 draws dev and test as version 0.2 did."),
]
Speakers = Annotated[
    Literal["file", "corpus"] | None,
    Option(
        help="Take each file alone, or pool the files of each of the corpus's speakers. "
        "[default: file for mgb-ng, corpus for the other recipes]"
    ),
]
Model = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="An exported model's folder, or a pretrained model such as openai/whisper-base.",
    ),
]
Pretrained = Annotated[
    str | None,
    Option(
        "--model",
        metavar="NAME|DIR",
        help=f"What pretrained tunes [default: {defaults.MODEL}], or mgb-ng's front end.",
    ),
]
Language = Annotated[
    str | None,
    Option(metavar="CODE", help="For a pretrained model, such as de. [default: detected]"),
]
Code = Annotated[
    Path | None,
    Option(metavar="FILE", help="The recipe's Python file, if the model has steps of its own."),
]
Split = Literal["train", "dev", "test"]
KeepPunctuation = Annotated[
    bool, Option("--keep-punctuation", help="Take punctuation as part of words.")
]
AllowCommands = Annotated[
    bool, Option("--allow-commands", help="Run the shell commands that the corpus's files name.")
]
Device = Annotated[str, Option(metavar="DEVICE", help="For networks: cpu, cuda or cuda:N.")]
Cache = Annotated[
    Path,
    Option(metavar="DIR", envvar=defaults.CACHE_VARIABLE, help="Holds stage results and logs."),
]
Storage = Annotated[
    str, Option(metavar="URL", envvar=defaults.STORAGE_VARIABLE, help="Optuna's database.")
]
Json = Annotated[bool, Option("--json", help="Print only the result, as JSON, on standard output.")]


def typed_options(context: typer.Context, ignoring: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return the options that the user typed, by the names that ``StudySpec`` knows them by.

    Defaults are left out, so that a study file can supply those options.
    """
    typed = {}
    for name, value in context.params.items():
        source = context.get_parameter_source(name)
        if source and source.name == "COMMANDLINE" and name not in ignoring:
            typed[_RENAMED.get(name, name)] = value
    if "command" in context.meta:
        typed["command"] = context.meta["command"]
    return typed


@contextlib.contextmanager
def exit_on_error() -> Iterator[None]:
    """End an expected failure with one line and its exit status."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever a recipe prints is no result
            yield
    except BrokenPipeError:
        raise
    except (InputError, StudyError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


def print_json(result: Any) -> None:
    typer.echo(json.dumps(result, indent=2))


def silence_optuna() -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
