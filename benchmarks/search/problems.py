"""Tuning problems with simulated costs: published tables, and formulas for the held-out cases."""

import csv
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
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
TOP = 0.01


@dataclass(frozen=True)
class Problem:
    """``evaluate`` gives the true loss and the cost, in mean runs, of a set of parameters.

    ``target`` is the loss of the best 1% of the space. ``cheap`` names the cheap end of the
    parameters that drive cost, for the tuners that must be told. ``noise`` is the standard
    deviation added to the loss that a tuner sees.
    """

    name: str
    space: Mapping[str, BaseDistribution]
    evaluate: Callable[[Mapping[str, Any]], tuple[float, float]]
    target: float
    cheap: Mapping[str, Any] = field(default_factory=dict)
    noise: float = 0.0
    workers: int = 1


def table(path: Path) -> Problem:
    """Read a full grid from ``NAME.csv`` and ``NAME.json``. Numbers are searched by index."""
    specs = json.loads(path.with_suffix(".json").read_text())["parameters"]
    space: dict[str, BaseDistribution] = {}
    for name, spec in specs.items():
        if spec["type"] == "categorical":
            space[name] = CategoricalDistribution(spec["values"])
        else:
            space[name] = IntDistribution(0, len(spec["values"]) - 1)
    numeric = [name for name in specs if specs[name]["type"] != "categorical"]
    results = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            row |= {name: specs[name]["values"].index(float(row[name])) for name in numeric}
            results[tuple(row[name] for name in specs)] = float(row["loss"]), float(row["cost_s"])
    losses, costs = np.array(list(results.values())).T
    mean_cost, cheap = costs.mean(), {}
    for name, column in zip(specs, zip(*results, strict=True), strict=True):
        if name in numeric:
            correlation = np.corrcoef(column, np.log(costs))[0, 1]
            if abs(correlation) > 0.1:
                cheap[name] = 0 if correlation > 0 else max(column)

    def evaluate(params: Mapping[str, Any]) -> tuple[float, float]:
        loss, cost = results[tuple(params[name] for name in specs)]
        return loss, cost / mean_cost

    return Problem(path.stem, space, evaluate, float(np.quantile(losses, TOP)), cheap)


def formula(name: str, loss: Callable[[Array], Array], log_cost_slopes: list[float]) -> Problem:
    """Make a problem on the unit cube, whose log cost is linear apart from a fixed overhead."""
    slopes = np.array(log_cost_slopes)
    names = [f"x{j}" for j in range(len(slopes))]

    def cost(x: Array) -> Array:
        return 0.05 + np.exp(slopes @ (x - 0.5))

    sample = np.random.default_rng(0).random((len(slopes), 200_000))
    mean_cost = cost(sample).mean()

    def evaluate(params: Mapping[str, Any]) -> tuple[float, float]:
        x = np.array([[params[name]] for name in names])
        return float(loss(x)[0]), float(cost(x)[0] / mean_cost)

    space = dict.fromkeys(names, FloatDistribution(0, 1))
    cheap = {name: float(slope < 0) for name, slope in zip(names, slopes, strict=True) if slope}
    return Problem(name, space, evaluate, float(np.quantile(loss(sample), TOP)), cheap)


def branin(x: Array) -> Array:
    a, b = 15 * x[0] - 5, 15 * x[1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann6(x: Array) -> Array:
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    offsets = x - 1e-4 * np.array(centres)[:, :, None]
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-np.einsum("ij,ijn->in", widths, offsets**2))


def mixture(x: Array) -> Array:
    """An invented WER of a GMM system: it underfits, then overfits, in its number of weights."""
    states, gaussians, context, boost = x
    size = 0.4 * states + 0.6 * gaussians
    fit = 6 * np.exp(-4 * size) + 25 * np.maximum(size - 0.62, 0) ** 2
    shape = 5 * (gaussians - states - 0.25) ** 2 + 4 * (context - 0.7) ** 2
    return 9 + fit + shape + 2 * (boost - 0.25) ** 2


def network(x: Array) -> Array:
    """An invented WER of a network: deep ones diverge at high rates, large ones need dropout."""
    units, layers, epochs, batch, rate, dropout, _unused = x
    size = 0.65 * units + 0.35 * layers
    pace = rate - 0.3 * batch + 0.35 * epochs
    fit = 8 * np.exp(-3.5 * size) + 7 * np.exp(-5 * pace) + 6 * (dropout - 0.4 * size) ** 2
    return np.minimum(7 + fit + 80 / (1 + np.exp(-30 * (rate + 0.2 * layers - 0.95))), 100)


def scaling(x: Array) -> Array:
    """A loss that falls with every parameter, so that the costliest corner is the best."""
    return np.array([4, 3, 2, 1]) @ np.exp(-2 * x)


def coupled_scaling(x: Array) -> Array:
    """The costliest corner is again the best, but the weakest parameter limits the others."""
    return np.log(np.exp(-3 * x).sum(axis=0))


def held_out(case: str) -> list[Problem]:
    """Return the problems of a case that played no part in choosing the samplers' defaults."""
    if case == "costly-corner":
        return [
            formula("scaling", scaling, [2, 1.5, 1, 1]),
            formula("coupled_scaling", coupled_scaling, [2, 2, 2]),
        ]
    # The noise is a fifth to three fifths of the gap between the target and the optimum.
    functions = [
        (branin, [3, 1.5], 0.25),
        (hartmann6, [2, 1.5, 1, -1.5, 0, 0], 0.25),
        (mixture, [1, 3, 1, 0], 0.15),
        (network, [3.5, 1.5, 2.5, -1.5, 0, 0, 0], 0.25),
    ]
    problems = []
    for loss, slopes, noise in functions:
        problem = formula(loss.__name__, loss, [s * (case != "constant-cost") for s in slopes])
        problems.append(
            replace(
                problem, noise=noise * (case == "noisy"), workers=4 if case == "parallel" else 1
            )
        )
    return problems


HELD_OUT = ("continuous", "noisy", "parallel", "constant-cost", "costly-corner")
