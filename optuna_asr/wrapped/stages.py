"""Wrapped commands, as one line or a study file's ``[[stage]]`` tables describe them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, StrictStr

from optuna_asr.errors import InputError
from optuna_asr.validation import Switch, validated
from optuna_asr.wrapped.results import pattern_for

BUILT_IN = ("out", "port", "threads", "seed", "device")
_PROGRAMS = (".sh", ".bash", ".py", ".pl")
# {{name}} is a literal {name}, and ${name} is left to the shell that may read it.
_PLACEHOLDER = re.compile(
    r"\{\{(?P<literal>[^\W\d][\w.-]*)\}\}|(?<!\$)\{(?P<name>[^\W\d][\w.-]*)\}"
)
_WORDS = 'a list of texts, such as ["a", "b"] (no shell splits it)'


def placeholders(text: str) -> set[str]:
    return {match["name"] for match in _PLACEHOLDER.finditer(text) if match["name"]}


def filled(text: str, values: Mapping[str, Any]) -> str:
    """Replace the placeholders that ``values`` has, once: a value is never read for more."""

    def replacement(match: re.Match[str]) -> str:
        if match["literal"]:
            return "{" + match["literal"] + "}"
        return str(values.get(match["name"], match[0]))

    return _PLACEHOLDER.sub(replacement, text)


class Stage(BaseModel):
    """One command. The manual explains each key."""

    model_config = ConfigDict(frozen=True)

    name: StrictStr = Field(description="text")
    run: list[StrictStr | StrictInt | StrictFloat] = Field([], description=_WORDS)
    inputs: list[StrictStr] = Field([], description=_WORDS)
    after: list[StrictStr] = Field([], description=_WORDS)
    metric: Annotated[StrictStr | None, Field(description="text")] = None
    metrics: dict[str, StrictStr] = Field({}, description="a table of patterns")
    metric_file: StrictStr = Field("", description="text")
    test: Switch = False
    model: Switch = False

    @classmethod
    def parse(cls, table: Any) -> Self:
        if not isinstance(table, dict) or "name" not in table:
            raise InputError("Each stage is a table with a name: write [[stage]], then name = ...")
        stage = validated(cls, table, noun="key", where=f" of stage {table['name']}")
        if not re.fullmatch(r"[^\W\d][\w.-]{0,59}", stage.name) or stage.name in BUILT_IN:
            raise InputError(
                f"{stage.name!r} cannot name a stage. Use a word, but none of {BUILT_IN}."
            )
        has_program = bool(stage.words and stage.words[0])
        if not has_program or any("\0" in text for text in stage.words + stage.inputs):
            raise InputError(f'Stage {stage.name} needs a command: run = ["./train.sh", "{{out}}"]')
        for name, text in stage.patterns.items():
            pattern_for(name, text)
        return stage

    @property
    def words(self) -> list[str]:
        return [str(word) for word in self.run]

    def filled_words(self, values: Mapping[str, Any]) -> list[str]:
        return [filled(word, values) for word in self.words]

    @property
    def patterns(self) -> dict[str, str]:
        """A pattern for each number to read. That of ``wer`` may be a preset's name."""
        if self.metric is None:
            return self.metrics
        return self.metrics | {"wer": self.metric}

    @property
    def named(self) -> set[str]:
        """The parameters, stages and built-in values that it names."""
        names = set(self.after)
        for text in [*self.words, *self.inputs, self.metric_file]:
            names |= placeholders(text)
        return names


@dataclass(frozen=True)
class Commands:
    """Stages, from a study ``file`` or else from one line."""

    name: str
    stages: list[Stage]
    file: Path | None = None

    @classmethod
    def of_file(cls, file: Path, tables: list[Any]) -> Self:
        name = file.resolve().parent.name if file.stem == "study" else file.stem
        return cls(name, [Stage.parse(table) for table in tables], file)

    @classmethod
    def of_line(
        cls, command: list[str], metric: str | None, metric_file: str | None, inputs: list[str]
    ) -> Self:
        stage = Stage.parse(
            {
                "name": "run",
                "run": command,
                "inputs": inputs,
                "metric": metric,
                "metric_file": metric_file or "",
            }
        )
        script = next((word for word in command[:3] if word.endswith(_PROGRAMS)), command[0])
        return cls(re.sub(r"[^\w.-]", "_", Path(script).stem), [stage])

    @property
    def folder(self) -> Path:
        """Where the commands run."""
        return (self.file.parent if self.file else Path()).resolve()

    def input_holding(self, path: Path) -> str | None:
        """Return a declared input that is a folder above ``path``, if there is one."""
        names = (name for stage in self.stages for name in stage.inputs)
        above = path.resolve().parents
        return next((name for name in names if (self.folder / name).resolve() in above), None)
