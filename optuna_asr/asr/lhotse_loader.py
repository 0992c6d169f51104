"""Importing Lhotse late, since it loads torch, and without its effect on the caller."""

import os
from types import ModuleType


def load_lhotse() -> ModuleType:
    """Import Lhotse. That adds a folder of tools to ``PATH``, which is undone: we run none."""
    path = os.environ.get("PATH")
    import lhotse

    if path is not None and os.environ["PATH"] != path:
        os.environ["PATH"] = path
    return lhotse
