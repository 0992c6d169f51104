"""The end of a trial's log."""

import re
from pathlib import Path

_LINES = 6
_CONTROL_CODES = re.compile(r"\x1b\[[\d;]*\w|[\x00-\x08\x0e-\x1f]")


def last_lines(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - 4000, 0))
            text = file.read().decode(errors="replace")
    except OSError:
        return []
    lines = [line[:200] for line in _CONTROL_CODES.sub("", text).splitlines() if line.strip()]
    return lines[-_LINES:]


def quoted_end(log: Path) -> str:
    """Return the last lines for a message, with the log's path."""
    lines = [f"  | {line}" for line in last_lines(log)]
    if log.exists():
        lines.append(f"  Log: {log}")
    return "\n".join(lines)
