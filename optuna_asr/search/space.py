"""Optuna's distributions as the unit cube, with one coordinate a parameter.

A discrete parameter divides its coordinate into cells, one for each value. NaN stands for a
parameter that a trial does not have.
"""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

# How far apart two choices are, where a numeric parameter's whole range is 1.
_CHOICE_DISTANCE = 0.35


class Axis:
    """One parameter's coordinate. A categorical value is handled as the index of its choice."""

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.n_choices = 0
        self.low: float
        self.high: float
        self.step: float
        if isinstance(distribution, CategoricalDistribution):
            self.n_choices = len(distribution.choices)
            self.low, self.high, self.step, self.log = 0, self.n_choices - 1, 1, False
        elif isinstance(distribution, FloatDistribution | IntDistribution):
            self.low, self.high = distribution.low, distribution.high
            self.step, self.log = distribution.step or 0, distribution.log
        else:
            raise TypeError(f"cannot search over {distribution!r}")
        self.size = round((self.high - self.low) / self.step) + 1 if self.step else math.inf
        edges = np.array([self.low - self.step / 2, self.high + self.step / 2])
        self._origin, end = np.log(edges) if self.log else edges
        self._width = end - self._origin

    def to_unit(self, numbers: Array) -> Array:
        """Return the coordinates of values, outside [0, 1] for those out of range."""
        if self.log:
            numbers = np.log(np.where(numbers > 0, numbers, np.nan))
        return (numbers - self._origin) / self._width

    def from_unit(self, units: Array) -> Array:
        """Return the allowed values nearest to coordinates."""
        numbers = self._origin + np.clip(units, 0, 1) * self._width
        if self.log:
            numbers = np.exp(numbers)
        if self.step:
            numbers = self.low + self.step * np.rint((numbers - self.low) / self.step)
        return np.clip(numbers, self.low, self.high)

    def number(self, value: Any) -> float:
        """Return a parameter's value as a number, or NaN if it cannot be one of this axis."""
        if not self.n_choices:
            return float(value) if isinstance(value, float | int | Real) else math.nan
        try:
            return self.distribution.to_internal_repr(value)
        except ValueError:
            return math.nan

    def value(self, unit: float) -> Any:
        """Return the parameter's value at a coordinate, as a plain Python object."""
        return self.distribution.to_external_repr(float(self.from_unit(np.array(unit))))


class Space:
    """A search space. Points are rows, with one column for each of ``names``."""

    def __init__(self, distributions: Mapping[str, BaseDistribution]) -> None:
        self.names = list(distributions)
        self.axes = [Axis(distribution) for distribution in distributions.values()]
        self.categorical = np.array([axis.n_choices > 0 for axis in self.axes])
        self.cell = np.array([1 / axis.size for axis in self.axes])  # 0 if continuous
        self.centre = 0.5 - 1e-3 * self.cell  # The lower of two middle values.
        self.size = math.prod(float(axis.size) for axis in self.axes)

    def __len__(self) -> int:
        return len(self.axes)

    def encode(self, rows: Sequence[Mapping[str, Any]]) -> Array:
        """Return the points of sets of parameters."""
        points = np.empty((len(rows), len(self)))
        for j, (name, axis) in enumerate(zip(self.names, self.axes, strict=True)):
            numbers = [axis.number(row[name]) if name in row else math.nan for row in rows]
            points[:, j] = axis.to_unit(np.array(numbers, dtype=float))
        # A range may have shrunk since a trial ran; far outside it, the distance is immaterial.
        return np.clip(points, -1, 2)

    def decode(self, point: Array) -> dict[str, Any]:
        """Return the parameters at a point."""
        columns = zip(self.names, self.axes, point, strict=True)
        return {name: axis.value(unit) for name, axis, unit in columns}

    def snap(self, points: Array) -> Array:
        """Return the nearest points that the distributions allow."""
        snapped = np.clip(points, 0, 1)
        for j, axis in enumerate(self.axes):
            if axis.step:
                snapped[:, j] = axis.to_unit(axis.from_unit(snapped[:, j]))
        return snapped

    def grid(self) -> Array:
        """Return every point of a finite space."""
        ticks = [axis.to_unit(axis.low + axis.step * np.arange(axis.size)) for axis in self.axes]
        return np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, len(self))

    def features(self, points: Array) -> Array:
        """Return the inputs of a regression: centred, and 0 where a parameter is absent.

        Any two choices of a categorical parameter are equally far apart.
        """
        columns = []
        for axis, units in zip(self.axes, points.T, strict=True):
            if axis.n_choices > 2:
                chosen = np.floor(units * axis.n_choices)
                height = _CHOICE_DISTANCE / math.sqrt(2)
                columns += [(chosen == choice) * height for choice in range(axis.n_choices)]
            elif axis.n_choices:
                columns.append((units - 0.5) * 2 * _CHOICE_DISTANCE)
            else:
                columns.append(units - 0.5)
        features = np.column_stack(columns)
        return np.where(np.isnan(features), 0.0, features)

    def feature_axes(self) -> list[Axis]:
        """Return the axis behind each column of ``features``."""
        return [a for a in self.axes for _ in range(a.n_choices if a.n_choices > 2 else 1)]


def row_keys(points: Array) -> list[bytes]:
    """Return a hashable key for each row, equal for rows that differ only by rounding."""
    whole = np.rint(np.where(np.isnan(points), -7.0, points) * 2.0**36).astype(np.int64)
    if not whole.shape[1]:
        return [b""] * len(whole)
    return np.ascontiguousarray(whole).view(f"V{8 * whole.shape[1]}").ravel().tolist()
