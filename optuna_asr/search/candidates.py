"""Points worth scoring: anywhere, near good trials, and on top of cached stages."""

import numpy as np

from optuna_asr.search.history import History
from optuna_asr.search.space import Array, Space

_LARGEST_GRID = 200_000


def around(
    space: Space,
    centres: Array,
    step: float | Array,
    share: float | Array,
    rng: np.random.Generator,
) -> Array:
    """Move about ``share`` of each centre's coordinates, by a normal ``step``.

    A categorical coordinate that moves is drawn afresh, and so is one that the centre lacks.
    """
    shape = centres.shape
    moved = centres + np.maximum(step, 0.7 * space.cell) * rng.standard_normal(shape)
    moved = np.where(space.categorical, rng.random(shape), moved)
    points = np.where(rng.random(shape) < share, moved, centres)
    return np.where(np.isnan(points), rng.random(shape), points)


def near_start(space: Space, start: Array, rng: np.random.Generator) -> Array:
    """Return points for a trial that must be chosen before any result is known."""
    return around(space, np.tile(start, (32, 1)), 0.25, 1.0, rng)


def near(
    space: Space, ranked: Array, count: int, longest: float, rng: np.random.Generator
) -> Array:
    """Return points near the first few of ``ranked``, at steps of many sizes up to ``longest``."""
    centres = ranked[(rng.geometric(0.5, count) - 1) % len(ranked)]
    return around(space, centres, longest * 20.0 ** -rng.random((count, 1)), 0.5, rng)


def promising(history: History, rng: np.random.Generator) -> Array:
    """Return untried points from everywhere, near the best trials, and on cached stages."""
    ranked = history.points[np.argsort(history.losses, kind="stable")]
    anywhere = rng.random((150, len(history.space)))
    points = np.vstack([anywhere, near(history.space, ranked, 400, 0.4, rng)])
    return any_untried(history, np.vstack([points, reusing_stages(history, points, rng)]), rng)


def reusing_stages(history: History, points: Array, rng: np.random.Generator) -> Array:
    """Return copies of ``points`` that each take a cached stage's parameters, good ones first."""
    stages = [
        (columns, by_row)
        for columns, by_row in history.cached_stages().items()
        if 0 < len(columns) < len(history.space)
    ]
    copies = [points[:0]]
    for columns, by_row in stages:
        owners = np.array(list(by_row))
        owners = owners[np.argsort(history.losses[owners], kind="stable")]
        copy = points[rng.integers(len(points), size=len(points) // len(stages) + 1)]
        donors = owners[(rng.geometric(0.3, len(copy)) - 1) % len(owners)]
        held = history.points[donors][:, columns]
        copy[:, columns] = np.where(np.isnan(held), copy[:, columns], held)
        copies.append(copy)
    return np.vstack(copies)


def any_untried(history: History, points: Array, rng: np.random.Generator) -> Array:
    """Return the untried ones of ``points``, else untried points from anywhere, else repeats."""
    space = history.space
    fresh = history.untried(points)
    if not len(fresh):
        fresh = history.untried(rng.random((256, len(space))))
    if not len(fresh) and space.size <= _LARGEST_GRID:
        fresh = rng.permutation(history.untried(space.grid()))[:256]
    return fresh if len(fresh) else history.allowed(points)
