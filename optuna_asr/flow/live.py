"""Digests of definitions that were made in a notebook, at a prompt or in the running script."""

from typing import Any


def known() -> dict[Any, Any]:
    """Return the digests made so far. Pickle them in one call with the definitions."""
    return {}


def adopt(digests: dict[Any, Any]) -> None:
    """Use the digests that another process had :func:`known`."""
