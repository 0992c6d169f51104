"""The file that marks a cache entry as finished, and holds the events of its computation."""

import dataclasses
import json
import os
from pathlib import Path

from optuna_asr.flow.events import Event

# Written last: a folder without it is unfinished. Its date is the last use, and each user has a
# shared lock on it.
MARKER = "events.json"


def mark_finished(folder: Path, events: list[Event]) -> None:
    partial = folder / f"{MARKER}.partial"
    partial.write_text(json.dumps([dataclasses.asdict(event) for event in events]))
    for path in filter(Path.is_file, folder.iterdir()):
        with path.open("rb") as file:  # or a power cut could leave the marker and not the data
            os.fsync(file)
    partial.replace(folder / MARKER)


def stored_events(folder: Path) -> list[Event]:
    """Return an entry's events, ending with "done", or none if its marker is missing or damaged."""
    try:
        events = [Event(**record) for record in json.loads((folder / MARKER).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
    if not events or events[-1].kind != "done":
        return []
    has_numbers = isinstance(events[-1].size, int) and isinstance(events[-1].seconds, float)
    return events if has_numbers else []
