"""``init``, ``recipes`` and ``cache``."""

import inspect
import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from optuna_asr.cli import options as o
from optuna_asr.errors import InputError

if TYPE_CHECKING:
    from optuna_asr.tune.experiment import Experiment

# Without importing each recipe, which would load torch.
_BUILT_IN = {
    "mgb-ng": "A network, sequence-trained by natural gradient. The most accurate.",
    "reverb": "A speaker-adapted GMM for reverberant rooms.",
    "rm-ml": "Maximum-likelihood triphones. The quickest.",
    "rm-nn": "A network on speaker-adapted features, trained by cross-entropy.",
    "wsj-dt": "A speaker-adapted GMM, trained by fMMI and boosted MMI.",
}


def init(
    recipe: Annotated[
        str, Argument(metavar="RECIPE", help="Its name, FILE.py:FUNCTION, or command for scripts.")
    ],
    corpus: o.Corpus = "demo",
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    speakers: o.Speakers = None,
    allow_commands: o.AllowCommands = False,
    output: Annotated[Path, Option(metavar="FILE", help="It must be new.")] = Path("study.toml"),
    cache: o.Cache = o.CACHE,
) -> None:
    """Write a commented study file to edit, with ranges that suit the corpus."""
    arguments = dict(locals())
    with o.one_message():
        if output.exists():
            raise InputError(f"{output} exists. Name another file with --output.")
        if output.suffix.lower() != ".toml":
            raise InputError(f"--output {output}: a study file's name ends in .toml.")
        from optuna_asr.tune import templates

        text = (
            templates.STAGES
            if recipe == "command"
            else templates.study(_experiment(arguments), output.parent)
        )
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    typer.echo(f"Wrote {output}. Edit it, then: optuna-asr tune {output}")


def recipes(
    recipe: Annotated[
        str | None, Argument(metavar="[RECIPE]", help="Whose parameters to list.")
    ] = None,
    corpus: o.Corpus = "demo",
    cache: o.Cache = o.CACHE,
) -> None:
    """List the recipes, or one recipe's parameters with the ranges that suit a corpus."""
    arguments = dict(locals())
    if not recipe:
        from importlib.metadata import entry_points

        for point in sorted(entry_points(group="optuna_asr.recipes"), key=lambda x: x.name):
            typer.echo(f"{point.name:8}  {_BUILT_IN.get(point.name, point.value)}")
        typer.echo("\n`optuna-asr recipes NAME` lists its parameters.")
        return
    with o.one_message():
        from optuna_asr.report.terminal import show_table
        from optuna_asr.tune.space import describe, describe_allowed

        experiment = _experiment(arguments)
    function = experiment.recipe.fn  # type: ignore[union-attr]
    typer.echo(
        (inspect.getdoc(function) or inspect.getdoc(inspect.getmodule(function)) or recipe).split(
            "\n\n"
        )[0]
    )
    rows = [
        [name, str(p.start), describe(p.search) if p.search else "fixed", describe_allowed(p)]
        for name, p in experiment.parameters.items()
    ]
    on = f" on {experiment.corpus.name}" if experiment.corpus else ""
    show_table(["parameter", "start", f"range{on}", "allowed"], rows, right=False)


def cache(
    clear: Annotated[
        bool, Option("--clear", help="Delete what is not in use, nor a study's start or best.")
    ] = False,
    everything: Annotated[
        bool, Option("--all", help="With --clear: starts and bests too.")
    ] = False,
    cache: o.Cache = o.CACHE,
    as_json: o.Json = False,
) -> None:
    """Show what the stage cache holds, or clear it."""
    with o.one_message():
        from optuna_asr.flow import Store, eviction
        from optuna_asr.flow.store import size_of

        if everything and not clear:
            raise InputError("--all goes with --clear.")
        store = Store(cache.absolute() / "stages")
        if clear and store.root.is_dir():
            eviction.trim(store, 0, pinned_too=everything)
        stages: dict[str, dict[str, int]] = defaultdict(
            lambda: dict.fromkeys(("results", "kept", "bytes"), 0)
        )
        for entry in sorted(eviction.entries(store), key=lambda entry: entry.folder.name):
            own = stages[re.sub(r"-\w+$", "", entry.folder.name)]
            for key, amount in (("results", 1), ("kept", entry.pinned), ("bytes", entry.size)):
                own[key] += amount
        total, logs = sum(own["bytes"] for own in stages.values()), size_of(cache / "logs")
    if as_json:
        return o.print_json(
            {"cache": str(cache), "bytes": total, "log_bytes": logs, "stages": stages}
        )
    from optuna_asr.report.terminal import show_table

    typer.echo(f"{cache}: {total / 1e6:,.1f} MB of results, {logs / 1e6:,.1f} MB of logs")
    largest = sorted(stages.items(), key=lambda item: -item[1]["bytes"])
    rows = [[n, str(x["results"]), str(x["kept"]), f"{x['bytes'] / 1e6:,.1f}"] for n, x in largest]
    return show_table(["stage", "results", "of a start or best", "MB"], rows) if rows else None


def _experiment(arguments: dict[str, Any]) -> "Experiment":
    from optuna_asr.corpus_options import CorpusOptions
    from optuna_asr.tune.experiment import Experiment

    data = o.call(CorpusOptions, arguments)
    return Experiment.open(arguments["recipe"], data, [], [], [], 0, "cpu", arguments["cache"])
