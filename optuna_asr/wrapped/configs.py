"""Configuration files that hold placeholders, such as ``lr: {lr}``."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna_asr.wrapped.arguments import CONFIG_SUFFIXES
from optuna_asr.wrapped.stages import filled, placeholders

_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Config:
    """The ``text`` of the file that the command's word at ``position`` ends in."""

    position: int
    path: str
    text: str

    def write(self, values: Mapping[str, Any], folder: Path) -> Path:
        """Write a copy with the placeholders filled in, under the same name."""
        copy = folder / f"config-{self.position}" / Path(self.path).name
        copy.parent.mkdir()
        spelled = {name: _spelled(value) for name, value in values.items()}
        copy.write_bytes(filled(self.text, spelled).encode(errors="surrogateescape"))
        return copy


def configs_in(words: list[str], folder: Path, parameters: Collection[str]) -> list[Config]:
    """Find the configuration files that a command names, and that hold one of ``parameters``."""
    configs = []
    for position, word in enumerate(words):
        path = word.rpartition("=")[2]
        if len(path) > 250 or not path.lower().endswith(CONFIG_SUFFIXES):
            continue
        file = folder / path
        if file.is_file() and file.stat().st_size <= _MAX_BYTES:
            text = file.read_bytes().decode(errors="surrogateescape")
            if not placeholders(text).isdisjoint(parameters):
                configs.append(Config(position, path, text))
    return configs


def _spelled(value: Any) -> str:
    """Write 1e-05 as 1.0e-05, because YAML 1.1 takes the first for text."""
    return re.sub(r"^(-?\d+)(e[-+]\d+)$", r"\1.0\2", str(value))
