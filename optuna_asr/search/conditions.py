"""Which conditional parameters a point would have, learned from the trials so far."""

import numpy as np

from optuna_asr.search.space import Array, Mask, Space


class Conditions:
    """For each parameter that some trials lack, the parent whose value explains its presence.

    A parameter that no single other one explains is taken to be always present.
    """

    def __init__(self, space: Space, points: Array) -> None:
        self._categorical = space.categorical
        self._rules: list[tuple[int, int, Array, Mask]] = []
        present = ~np.isnan(points)
        counts = present.sum(axis=0)
        values = np.where(present, points, -1.0)
        # A parent is at least as common as its child, so this order settles it first.
        order = np.argsort(-counts, kind="stable").tolist()
        for position, child in enumerate(order):
            if not 0 < counts[child] < len(points):
                continue
            has = present[:, child]
            parents = [p for p in order[:position] if self._explains(p, values[:, p], has)]
            if parents:
                parent = min(parents, key=lambda p: (not space.categorical[p], space.axes[p].size))
                seen, first = np.unique(values[:, parent], return_index=True)
                self._rules.append((child, parent, seen, has[first]))

    def _explains(self, parent: int, values: Array, has: Mask) -> bool:
        if self._categorical[parent]:
            return not np.intersect1d(values[has], values[~has]).size
        return bool(
            values[has].min() > values[~has].max() or values[has].max() < values[~has].min()
        )

    def apply(self, points: Array) -> Array:
        """Return the points with NaN for each parameter that a trial there would not ask for."""
        points = points.copy()
        for child, parent, seen, has in self._rules:
            values = np.nan_to_num(points[:, parent], nan=-1.0)
            distance = np.abs(values[:, None] - seen)
            absent = ~has[distance.argmin(axis=1)]
            if self._categorical[parent]:
                absent &= distance.min(axis=1) < 1e-9
            points[absent, child] = np.nan
        return points
