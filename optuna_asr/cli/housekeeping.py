"""``init``, ``recipes`` and ``cache``."""

import inspect
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from optuna_asr import defaults
from optuna_asr.cli import options as o
from optuna_asr.errors import InputError

# Without importing each recipe, which would load torch.
_BUILT_IN = {
    "mgb-ng": "A network trained from scratch, and sequence-trained by natural gradient.",
    "pretrained": "A downloaded model, fine-tuned. The most accurate.",
    "reverb": "A speaker-adapted GMM for reverberant rooms.",
    "rm-ml": "Maximum-likelihood triphones. The quickest.",
    "rm-nn": "A network on speaker-adapted features, trained by cross-entropy.",
    "wsj-dt": "A speaker-adapted GMM, trained by fMMI and boosted MMI.",
}


def init(
    context: typer.Context,
    recipe: Annotated[
        str, Argument(metavar="RECIPE", help="Its name, FILE.py:FUNCTION, or command for scripts.")
    ],
    corpus: o.Corpus = "demo",
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    lm_text: o.LmText = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    speakers: o.Speakers = None,
    model: o.Pretrained = None,
    language: o.Language = None,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    output: Annotated[Path, Option(metavar="FILE", help="It must be new.")] = Path("study.toml"),
    cache: o.Cache = o.CACHE,
) -> None:
    """Write a commented study file to edit, with ranges that suit the corpus."""
    with o.exit_on_error():
        if output.exists():
            raise InputError(f"{output} exists. Name another file with --output.")
        if output.suffix.lower() != ".toml":
            raise InputError(f"--output {output}: a study file's name ends in .toml.")
        from optuna_asr.tuner.experiment import Experiment
        from optuna_asr.tuner.spec import templates
        from optuna_asr.tuner.spec.options import StudySpec

        if recipe == "command":
            text = templates.STAGES
        else:
            spec = StudySpec.of(o.typed_options(context, ignoring=("output",)))
            text = templates.study_file(spec, Experiment.open(spec).parameters, output.parent)
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    typer.echo(f"Wrote {output}. Edit it, then: optuna-asr tune {output}")


def recipes(
    recipe: Annotated[
        str | None, Argument(metavar="[RECIPE]", help="Whose parameters to list.")
    ] = None,
    corpus: o.Corpus = "demo",
    model: o.Pretrained = None,
    cache: o.Cache = o.CACHE,
) -> None:
    """List the recipes, or one recipe's parameters with the ranges that suit a corpus."""
    if not recipe:
        from importlib.metadata import entry_points

        for point in sorted(entry_points(group=defaults.RECIPE_GROUP), key=lambda x: x.name):
            typer.echo(f"{point.name:10}  {_BUILT_IN.get(point.name, point.value)}")
        typer.echo("\n`optuna-asr recipes NAME` lists its parameters.")
        return
    with o.exit_on_error():
        from optuna_asr.flow.recipe import FunctionRecipe
        from optuna_asr.report.terminal import show_table
        from optuna_asr.tuner.experiment import Experiment
        from optuna_asr.tuner.spec.options import StudySpec
        from optuna_asr.tuner.spec.parameters import describe, describe_allowed

        found = FunctionRecipe(recipe)
        spec = StudySpec.of({"recipe": recipe, "corpus": corpus, "model": model, "cache": cache})
        experiment = Experiment.open(spec, found)
    doc = inspect.getdoc(found.fn) or inspect.getdoc(inspect.getmodule(found.fn)) or recipe
    typer.echo(doc.partition("\n\n")[0])
    rows = [
        [name, str(p.start), str(describe(p)) if p.search else "fixed", describe_allowed(p)]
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
    with o.exit_on_error():
        from optuna_asr.flow import Store, eviction
        from optuna_asr.flow.store import size_of

        if everything and not clear:
            raise InputError("--all goes with --clear.")
        store = Store(cache.absolute() / "stages")
        if clear and store.root.is_dir():
            eviction.trim(store, 0, pinned_too=everything)
        stages: dict[str, dict[str, int]] = {}
        for entry in sorted(eviction.entries(store), key=lambda entry: entry.folder.name):
            name = entry.folder.name.rpartition("-")[0]
            counts = stages.setdefault(name, {"results": 0, "kept": 0, "bytes": 0})
            counts["results"] += 1
            counts["kept"] += entry.pinned
            counts["bytes"] += entry.size
        total = sum(counts["bytes"] for counts in stages.values())
        logs = size_of(cache / "logs")
    if as_json:
        o.print_json({"cache": str(cache), "bytes": total, "log_bytes": logs, "stages": stages})
        return
    from optuna_asr.report.terminal import show_table

    typer.echo(f"{cache}: {total / 1e6:,.1f} MB of results, {logs / 1e6:,.1f} MB of logs")
    rows = [
        [name, str(counts["results"]), str(counts["kept"]), f"{counts['bytes'] / 1e6:,.1f}"]
        for name, counts in sorted(stages.items(), key=lambda item: -item[1]["bytes"])
    ]
    if rows:
        show_table(["stage", "results", "of a start or best", "MB"], rows)
