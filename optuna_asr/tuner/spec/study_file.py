"""Study files: the command line's options, kept in TOML."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError, unknown
from optuna_asr.tuner.spec.options import TABLES, StudySpec, with_tables
from optuna_asr.wrapped.stages import Commands

FORMAT = 1
_MAX_CHARACTERS = 1_000_000
_PATHS = ("lexicon", "lm", "lm_text", "dev_speakers", "test_speakers", "rirs", "cache", "export")
# A file from someone else must not allow commands, and stages say what a command's options do.
_NO_KEY = ("allow_commands", "pruner", "command", "metric", "metric_file", "input")
_KEYS = [
    key
    for name, field in StudySpec.model_fields.items()
    if (key := field.alias or name) not in _NO_KEY
]
# Under a table, these keys are more likely a recipe's parameters than misplaced options.
_PLAUSIBLE_PARAMETERS = ("export", "backend", "launcher", "speakers", "split_version", "quiet")


def read_spec(options: Mapping[str, Any]) -> StudySpec:
    """Check options. If their recipe is a study file, that gives those which are missing.

    A parameter that the options fix, or give a range, loses all that the file says of it.
    """
    recipe = options.get("recipe")
    if not isinstance(recipe, str | Path) or Path(recipe).suffix.lower() != ".toml":
        return StudySpec.of(options)
    try:
        in_file = _read(Path(recipe))
    except InputError as error:
        raise InputError(f"{recipe}: {error}") from None

    given = with_tables({**options, "recipe": None})
    decided = given["set"].keys() | given["space"].keys()
    merged = in_file | given
    for table in TABLES:
        entries = in_file[table]
        if table != "at_most":
            entries = {name: entry for name, entry in entries.items() if name not in decided}
        merged[table] = entries | given[table]
    return StudySpec.of(merged)


def _read(path: Path) -> dict[str, Any]:
    """Return a file's options, checked, with its paths found from its own folder."""
    table = _load(path)
    version = table.pop("format", FORMAT)
    if version != FORMAT:
        raise InputError(f"Its format is {version!r}, and this optuna-asr reads {FORMAT}. Upgrade.")
    stages = table.pop("stage", None)
    _check_keys(table, has_stages=stages is not None)
    options = {key: _located(key, value, path.parent) for key, value in table.items()}
    if stages is not None or options.get("recipe") == "command":
        if options.get("recipe", "command") != "command" or not isinstance(stages, list):
            raise InputError(
                'Stages need recipe = "command", and each begins with a line [[stage]].'
            )
        options["recipe"] = Commands.of_file(path, stages)
    # The launcher need not exist where the file is only run or read.
    StudySpec.of(options | {"launcher": None}, noun="key")
    if "recipe" not in options:
        raise InputError('It names no recipe. Add a first line such as: recipe = "rm-ml"')
    return with_tables(options)


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise InputError("A study file may have at most a million characters.")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("This is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid TOML: {error}.") from None


def _check_keys(table: dict[str, Any], has_stages: bool) -> None:
    for key, value in table.items():
        if key not in _KEYS:
            raise unknown("key", key, [*_KEYS, "format", "stage"])
        if key not in TABLES:
            continue
        if not isinstance(value, dict):
            raise InputError(f"{key} must be a table: write [{key}], and a parameter a line.")
        if has_stages:  # a wrapped command may well have a parameter called lm or workers
            continue
        for name in value:
            if name in _KEYS and name not in _PLAUSIBLE_PARAMETERS:
                raise InputError(f"{name} is under [{key}]. Move it above the first table.")


def _located(key: str, value: Any, folder: Path) -> Any:
    """Return an option's value. If it is a path, find it from the study file's ``folder``."""
    if not isinstance(value, str) or not value:
        return value
    if "\0" in value:
        raise InputError(f"{key} must be text in quotes, not {value!r}.")
    located = folder / os.path.expanduser(value)  # noqa: PTH111  (Path's raises for no such user)
    if key == "recipe":
        is_path = ".py:" in value
    elif key == "corpus":
        is_path = value not in ("demo", "an4") or located.is_dir()
    elif key == "model":
        is_path = located.is_dir()
    elif key == "storage":
        is_path = "://" not in value
    else:
        is_path = key in _PATHS
    return str(located) if is_path else value
