"""What the names of a command's options say of their values, and which of those it writes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from optuna_asr.wrapped.paths import is_folder, joined

CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".conf", ".config", ".cfg", ".toml", ".ini", ".gin")
_OUTPUT_OPTION = re.compile(r"^-o$|(?<![a-z])(?:out|output|outdir|save|dump|write|export|dest)\b")
CONFIG_NAME = re.compile(r"(?<![a-z])(?:conf|configs?|cfg|h?params|hyperparams|deepspeed)\b")
RESULT_NAME = re.compile(r"(?<![a-z])(?:results?|metrics|scores|stats|report|log|out|output)\b")


def with_options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each value with its option: that of ``--a=x``, ``a=x`` or ``--a x``, or else ""."""
    for previous, word in pairwise(["", *arguments]):
        if "=" in word:
            option, _, value = word.partition("=")
            yield option, value
        if word.startswith("-"):
            continue
        if previous.startswith("-") and "=" not in previous:
            yield previous, word
        else:
            yield "", word


def says(pattern: re.Pattern[str], name: str) -> bool:
    """Say whether a word of a name, such as ``--save_config``, matches."""
    return bool(pattern.search(name.lower().replace("_", "-")))


def outputs_among(arguments: Sequence[str], program: str, folder: Path) -> Iterator[str]:
    """Yield the files and folders that ``program``, run in ``folder``, is told to write."""
    for option, value in with_options(arguments):
        if says(_OUTPUT_OPTION, option) and not value.endswith(".py"):
            yield value
    operands = [word for word in arguments if not word.startswith("-")]
    is_in_place = program in ("sed", "perl") and any(
        re.match(r"-[a-z]{0,2}i|--in-place", word) for word in arguments
    )
    if program == "tee" or is_in_place:
        yield from operands
    elif program in ("cp", "mv", "ln", "rsync", "install") and operands:
        *sources, target = operands
        for source in sources:
            yield f"{target}/{Path(source).name}"
        if not is_folder(joined(folder, target)):
            yield target
