"""The built-in recipes on the demo corpus, through the command line."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from corpora import write_corpus
from oracles import edit_distance

from optuna_asr.asr.data.layouts import DEMO, read_layout

ROOT = Path(__file__).parents[2]


def computed(result):
    return [stage["name"].rstrip("_23456789") for stage in result["stages"] if not stage["cached"]]


def test_the_default_study_gives_a_working_recogniser(tuned):
    cli, result = tuned
    assert result["study"] == "mgb-ng-demo"
    assert result["trials"] == {"complete": 3, "pruned": 0, "failed": 0}
    assert result["start"]["dev"]["wer"] < 14
    assert "test_alone" not in result["best"]
    best = result["best"]
    assert best["test"]["wer"] < 15
    assert [best["test"][k] == best["dev"][k] for k in ("lm_weight", "penalty")] == [True, True]

    references = {u.id: u.words for u in read_layout(DEMO).parts["test"]}
    assert best["test"]["words"] == sum(map(len, references.values()))
    recounts = []
    for path in cli.folder.rglob("hypotheses.txt"):
        said = {line.split()[0]: line.split()[1:] for line in path.read_text().splitlines()}
        if said.keys() == references.keys():
            recounts.append(sum(edit_distance(references[u], said[u]) for u in said))
    assert best["test"]["errors"] in recounts


@pytest.mark.parametrize("criterion", ["smbr", "mpe"])
def test_a_change_to_sequence_training_reuses_the_network(tuned, criterion):
    cli, _ = tuned
    plain = cli.json("run", "mgb-ng", "--set", "optimizer=none")
    trained = cli.json("run", "mgb-ng", "--set", f"criterion={criterion}", "--set", "updates=4")
    assert "frame_train" not in computed(plain)
    assert computed(trained) == ["sequence_train", "score", "score", "recognizer"]


def test_parameters_matter_and_the_cache_changes_no_result(tuned, cli):
    warm, _ = tuned
    args = "run", "rm-ml", "--set", "states=150", "--set", "gaussians=1200"
    cached = warm.json(*args)
    cold = json.loads(cli.fresh(*args, "--json").stdout)  # with another seed for hashes
    assert computed(cached).count("triphones") == 1
    assert "monophones" not in computed(cached)
    assert (cached["dev"], cached["test"]) == (cold["dev"], cold["test"])
    assert cli.json("run", "rm-ml", "--set", "gaussians=1")["dev"]["wer"] > cold["dev"]["wer"] + 3


def test_a_recipe_by_speaker_also_gives_the_wer_of_each_file_alone(tuned, cli):
    warm, _ = tuned
    cache = "--cache", warm.folder / ".optuna-asr"
    done = cli("tune", "wsj-dt", "--trials", 1, *cache)
    best = cli.json("report", "wsj-dt-demo")["best"]
    alone = best["test_alone"]
    assert alone["errors"] > best["test"]["errors"]
    row = rf"test WER on demo, each file alone .*\({alone['errors']}/{alone['words']}\)"
    assert re.search(row, done.stdout) and re.search(row, cli("report", "wsj-dt-demo").stdout)
    assert "each file alone" in (cli.folder / "wsj-dt-demo.html").read_text()
    changed = cli("tune", "wsj-dt", "--speakers", "file", "--trials", 1, *cache)
    assert "--speakers was corpus and is now file" in changed.stderr
    assert "1 complete, 0 pruned, 0 failed, 1 outdated" in changed.stdout


def test_the_example_recipe_adapts_to_speakers(tuned):
    cli, _ = tuned
    adapted = cli.json("run", f"{ROOT}/recipes/sat.py:sat", "--set", "states=120")
    assert adapted["dev"]["wer"] < 0.8 * cli.json("run", "rm-ml")["dev"]["wer"]


@pytest.mark.parametrize("recipe", ["rm-ml", "rm-nn", "wsj-dt", "mgb-ng"])
def test_every_recipe_runs_on_half_a_minute_of_audio(cli, recipe):
    study = recipe if recipe == "mgb-ng" else ROOT / "recipes" / recipe / "study.toml"
    result = cli.json("run", study, "--corpus", write_corpus(cli.folder / "beep"))
    assert result["test"]["words"] == 24
    assert result["test"]["errors"] <= 2


def test_reverb_scores_each_simulated_condition(cli):
    result = cli.json(
        "tune",
        ROOT / "recipes/reverb/study.toml",
        "--corpus",
        write_corpus(cli.folder / "beep"),
        "--trials",
        2,
    )
    test = result["best"]["test"]
    assert result["corpus"] == "beep-simulated-rooms"
    assert [part["words"] for part in test["conditions"].values()] == [24] * 6
    assert sum(part["errors"] for part in test["conditions"].values()) == test["errors"] < 30


@pytest.mark.parametrize(
    "setting",
    [
        "states=140",
        "gaussians=700",
        "ubm_gaussians=9",
        "boost=0.3",
        "i_smoothing=30",
        "learning_rate=0.01",
    ],
)
def test_each_parameter_of_wsj_dt_changes_the_model(tuned, setting):
    def means(*args):
        return np.load(
            Path(cli.json("run", "wsj-dt", *args)["acoustic_model"], "value.mixtures.means.npy")
        )

    cli, _ = tuned
    before, after = means(), means("--set", setting)
    assert before.shape != after.shape or np.abs(before - after).max() > 0.005


@pytest.mark.parametrize("optimizer", ["sgd", "hf", "dsag-hf"])
def test_the_other_optimisers_run(tuned, optimizer):
    cli, _ = tuned
    result = cli.json("run", "mgb-ng", "--set", f"optimizer={optimizer}", "--set", "updates=2")
    assert computed(result)[0] == "sequence_train"
    # The starting network is a candidate too, so only the curve shows what the optimiser did.
    events = json.loads(Path(result["acoustic_model"], "events.json").read_text())
    first, *_, last = (e["metrics"]["dev_wer"] for e in events if "dev_wer" in e["metrics"])
    assert last < first + 3
