"""What a study asks, and how that has changed between its runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from optuna_asr.flow import Value

FORMAT = 4
_PARAMETER = "parameter "
_LIMIT = "limit on "
_MAX_NAMED = 5


@dataclass(frozen=True)
class Definition:
    """One revision of a study's question. The study keeps all its revisions.

    Attributes:
        settings: The recipe's name, the corpus's key, the seed and the like, by name.
        parameters: The range of each searched parameter as text, and the value of each other.
        limits: What ``--at-most`` says.
        start: The start value of each searched parameter.
        sources: A digest of each piece of code and each input behind the start's dev WER.
        start_key: Stands for that WER. Formats before 4 have neither this nor ``sources``.
    """

    settings: dict[str, Any]
    parameters: dict[str, Value] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    start: dict[str, Value] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    start_key: str | None = None

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any], start: dict[str, Value]) -> Self:
        """Read the flat form, which is all that formats before 4 stored."""
        settings = {}
        parameters = {}
        limits = {}
        for name, value in summary.items():
            if name.startswith(_PARAMETER):
                parameters[name.removeprefix(_PARAMETER)] = value
            elif name.startswith(_LIMIT):
                limits[name.removeprefix(_LIMIT)] = value
            elif name != "format":
                settings[name] = value
        return cls(settings, parameters, limits, start)

    @property
    def fixed(self) -> dict[str, Value]:
        return {name: value for name, value in self.parameters.items() if name not in self.start}

    def summary(self) -> dict[str, Any]:
        """Return the flat form, which the dashboards show."""
        summary = {"format": FORMAT, **self.settings}
        summary |= {_LIMIT + name: limit for name, limit in self.limits.items()}
        summary |= {_PARAMETER + name: value for name, value in self.parameters.items()}
        return summary

    def changes_since(self, before: "Definition") -> list[str]:
        """Say in the user's words how this differs from an earlier revision."""
        changes = []
        for name, value in self.settings.items():
            earlier = before.settings.get(name, value)
            if earlier != value and name == "corpus":
                changes.append("the corpus's audio, text, splits, lexicon or LM have changed")
            elif earlier != value:
                changes.append(f"{name} was {earlier} and is now {value}")
        changes += _differences("{}", before.parameters, self.parameters)
        changes += _differences("the limit on {}", before.limits, self.limits)
        for name, value in self.start.items():
            if before.start.get(name, value) != value:
                changes.append(f"the start of {name} was {before.start[name]} and is now {value}")

        if before.start_key is None:
            return ["an earlier version of optuna-asr began it", *changes]
        edited = [
            name for name, now in self.sources.items() if before.sources.get(name, now) != now
        ]
        if len(edited) > _MAX_NAMED:
            edited = [*edited[:_MAX_NAMED], f"{len(edited) - _MAX_NAMED} more"]
        if edited:
            changes.append(f"{', '.join(edited)} {'has' if len(edited) == 1 else 'have'} changed")
        if not changes and self.start_key != before.start_key:
            changes.append("the recipe's code or inputs have changed")
        return changes


def _differences(label: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    differences = []
    for name in dict.fromkeys([*before, *now]):
        if before.get(name) != now.get(name):
            differences.append(
                f"{label.format(name)} was {before.get(name, 'absent')} "
                f"and is now {now.get(name, 'absent')}"
            )
    return differences
