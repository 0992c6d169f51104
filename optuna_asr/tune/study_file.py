"""Study files: the command line's options, kept in TOML."""

import os
import tomllib
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError, unknown

FORMAT = 1
MAX_BYTES = 1_000_000
_PATHS = ("lexicon", "lm", "dev_speakers", "test_speakers", "rirs", "cache", "export")
_TEXTS = ("recipe", "corpus", "sampler", "study", "storage", "device", "backend", "launcher")
_CHOICES = {"speakers": ("file", "corpus"), "split_version": (1, 2)}
_AMOUNTS = ("budget", "trial_limit", "cache_limit")
_SWITCHES = ("keep_punctuation",)
COUNTS = {"trials": (1, 10**9), "workers": (1, 1024), "seed": (0, 2**32 - 1)}
# Tables of parameters, by the option that each one's entries stand for.
TABLES = {"set": "settings", "space": "space", "start": "starts", "at_most": "at_most"}
_KEYS = (*_TEXTS, *_PATHS, *_AMOUNTS, *_SWITCHES, *_CHOICES, *COUNTS, *TABLES, "format", "stage")
# Under a table, these keys may be a recipe's parameters, and the others are misplaced options.
_MISPLACED = {*_KEYS} - {"export", "backend", "launcher", "format", "stage", *_CHOICES}


def with_study_file(options: dict[str, Any], given: set[str]) -> dict[str, Any]:
    """Fill in ``options`` from the file named as their recipe. Those ``given`` stay as they are.

    A parameter that the command line fixes, or gives a range, loses all that the file says of it.
    """
    path = Path(options["recipe"])
    try:
        own = _read(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    def name(item: str) -> str:
        return item.partition("=")[0].strip()

    typed = {option: options.get(option) or [] for option in TABLES.values()}
    for option, items in typed.items():
        decided = (*typed["settings"], *typed["space"]) if option != "at_most" else ()
        taken = {name(item) for item in (*decided, *items)}
        own[option] = [item for item in own[option] if name(item) not in taken] + items
    return options | {k: v for k, v in own.items() if k not in given - {"recipe", *typed}}


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError("A study file may have at most a million characters.")
        table = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("This is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid TOML: {error}.") from None
    options: dict[str, Any] = {option: [] for option in TABLES.values()}
    if (version := table.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"Its format is {version!r}, and this optuna-asr reads {FORMAT}. Upgrade.")
    stages = table.pop("stage", None)
    for key, value in table.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        if key not in TABLES:
            options[key] = _option(key, value, path.parent)
        elif not isinstance(value, dict):
            raise InputError(f"{key} must be a table: write [{key}], and a parameter a line.")
        else:
            for name, entry in value.items():
                # A wrapped command may well have a parameter called lm or workers.
                if name in _MISPLACED and stages is None:
                    raise InputError(f"{name} is under [{key}]. Move it above the first table.")
                text = _range(name, entry) if key == "space" else _scalar(name, entry)
                options[TABLES[key]].append(f"{name}={text}")
                if isinstance(entry, dict) and "start" in entry:
                    options["starts"].append(f"{name}={_scalar(name, entry['start'])}")
    if stages is not None or options.get("recipe") == "command":
        options["recipe"] = _commands(stages, options.get("recipe", "command"), path)
    if "recipe" not in options:
        raise InputError('It names no recipe. Add a first line such as: recipe = "rm-ml"')
    return options


def _commands(stages: Any, recipe: str, path: Path) -> Any:
    from optuna_asr.wrapped.recipe import Commands
    from optuna_asr.wrapped.stages import Stage

    if recipe != "command" or not isinstance(stages, list):
        raise InputError('Stages need recipe = "command", and each begins with a line [[stage]].')
    name = path.resolve().parent.name if path.stem == "study" else path.stem
    return Commands(name, list(map(Stage.parse, stages)), path.parent, staged=True)


def _option(key: str, value: Any, folder: Path) -> Any:
    """Check one option. Files are found from the study file's ``folder``."""
    if key in COUNTS:
        low, high = COUNTS[key]
        if type(value) is not int or not low <= value <= high:
            raise InputError(f"{key} must be a whole number from {low} to {high}, not {value!r}.")
        return value
    if key in _CHOICES:
        if value not in _CHOICES[key]:
            raise InputError(
                f"{key} must be {' or '.join(map(repr, _CHOICES[key]))}, not {value!r}."
            )
        return value
    if key in _SWITCHES:
        if not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, not {value!r}.")
        return value
    if key in _AMOUNTS:
        return _scalar(key, value)
    if not isinstance(value, str) or not value or "\0" in value:
        raise InputError(f"{key} must be text in quotes, not {value!r}.")
    located = folder / os.path.expanduser(value)  # noqa: PTH111  (Path's raises for no such user)
    if key in _PATHS:
        return located
    named = value in ("demo", "an4") and not located.is_dir()
    is_file = {"recipe": ".py:" in value, "corpus": not named, "storage": "://" not in value}
    return str(located) if is_file.get(key) else value


def _scalar(name: str, value: Any) -> str:
    if type(value) not in (int, float, str):
        raise InputError(f"{name} must be a number or text, not {value!r}.")
    return str(value)


def _range(name: str, entry: Any) -> str:
    """Write a range as ``--space`` reads it."""
    if isinstance(entry, list):
        return ",".join(_scalar(name, choice) for choice in entry)
    if not isinstance(entry, dict):
        return _scalar(name, entry)
    keys = ("start", "low", "high", "log", "step", "choices")
    for key in entry.keys() - keys:
        raise unknown(f"key of {name}", key, keys)
    form = entry.keys() - {"start"}
    if form == {"choices"} and isinstance(entry["choices"], list):
        return _range(name, entry["choices"])
    if form - {"log", "step"} != {"low", "high"} or not isinstance(entry.get("log", False), bool):
        raise InputError(f"{name} needs low, high and perhaps log = true or step, or choices.")
    ends = (_scalar(name, entry[end]) for end in ("low", "high"))
    step = f":step={_scalar(name, entry['step'])}" if "step" in entry else ""
    return ":".join(ends) + ":log" * entry.get("log", False) + step
