"""A wrapped command, as one line or a ``[[stage]]`` table describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from optuna_asr.errors import InputError, unknown
from optuna_asr.wrapped.results import pattern_for

BUILT_IN = ("out", "port", "threads", "seed", "device")
# {{name}} is a literal {name}, and ${name} is left to the shell that may read it.
_PLACEHOLDER = re.compile(r"\{\{([^\W\d][\w.-]*)\}\}|(?<!\$)\{([^\W\d][\w.-]*)\}")


def placeholders(text: str) -> set[str]:
    return {match[2] for match in _PLACEHOLDER.finditer(text) if match[2]}


def filled(text: str, values: Mapping[str, Any]) -> str:
    """Replace the placeholders that ``values`` has, once: a value is never read for more."""
    return _PLACEHOLDER.sub(lambda m: f"{{{m[1]}}}" if m[1] else str(values.get(m[2], m[0])), text)


@dataclass(frozen=True)
class Stage:
    """``metrics`` has a pattern for each number to read; that of ``wer`` may be a preset's name."""

    name: str
    run: list[str]
    inputs: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    metrics: dict[str, str] = field(default_factory=dict)
    metric_file: str = ""
    test: bool = False
    model: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\W\d][\w.-]{0,59}", self.name) or self.name in BUILT_IN:
            raise InputError(
                f"{self.name!r} cannot name a stage. Use a word, but none of {BUILT_IN}."
            )
        if not self.run or not self.run[0] or any("\0" in text for text in self.run + self.inputs):
            raise InputError(f'Stage {self.name} needs a command: run = ["./train.sh", "{{out}}"]')
        for name, text in self.metrics.items():
            pattern_for(name, text)

    @classmethod
    def parse(cls, table: Any) -> Self:
        kinds: dict[str, type] = dict.fromkeys(("name", "metric", "metric_file"), str)
        kinds |= {"test": bool, "model": bool, "metrics": dict}
        if not isinstance(table, dict) or "name" not in table:
            raise InputError("Each stage is a table with a name: write [[stage]], then name = ...")
        for key, value in table.items():
            if key not in (known := ["metric", *(own.name for own in fields(cls))]):
                raise unknown(f"key of stage {table['name']}", key, known)
            kind = kinds.get(key, list)
            items = value.values() if isinstance(value, dict) else value if kind is list else ()
            allowed = (str, int, float) if key == "run" else (str,)
            if not isinstance(value, kind) or not all(type(item) in allowed for item in items):
                form = {str: "text", bool: "true or false", dict: "a table of patterns"}
                wanted = form.get(kind, 'a list of texts, such as ["a", "b"]: no shell splits it')
                raise InputError(f"{key} of stage {table['name']} must be {wanted}.")
        own = {key: value for key, value in table.items() if key != "metric"}
        own["run"] = list(map(str, table.get("run", ())))
        if "metric" in table:
            own["metrics"] = table.get("metrics", {}) | {"wer": table["metric"]}
        return cls(**own)

    @property
    def uses(self) -> set[str]:
        """The parameters, stages and built-in values that it names."""
        texts = *self.run, *self.inputs, self.metric_file
        return set(self.after).union(*map(placeholders, texts))
