"""Turning the index of a model of format 1 into one of format 2. The arrays stay as they are.

Format 1 had one fixed pipeline: 23 filterbanks less the speaker's mean, cepstra scaled to the
speaker's variance, and then LDA, fMLLR and fMMI, each if present. A network had a stride of 3.
"""

from typing import Any

from optuna_asr.asr.data.text import by_character

Json = dict[str, Any]


def upgraded_from_format_1(index: Json) -> Json:
    network = index["network"]
    words = index["words"]
    language = _part(
        "language",
        words=words,
        graph=_with_arrays("graph", index["graph"]),
        # Only `mgb-ng` had none, and its adaptation therefore had a graph of its own.
        right_context=not (index["adaptation"] and index["adaptation"]["graph"]),
        weights=_part("weights", **index["weights"]),
        beam=index["beam"],
        text_rules=_part(
            "text-rules",
            keep_punctuation=False,
            by_character=by_character(words) == tuple(words),
        ),
    )
    model = _part(
        "model",
        front_end=_front_end(index),
        acoustic_model=_network(network) if network else _gmm(index["gmm"]),
        phones=[],
        language=language,
        by_speaker=True,
        seen_audio={},
    )
    return {"format": 2, "model": model}


def _front_end(index: Json) -> Json:
    steps = [
        _part("normalise", by="speaker", mean=True, variance=False, quiet_weight=1.0),
        _part("cepstra"),
        _part("normalise", by="speaker", mean=False, variance=True, quiet_weight=1.0),
    ]
    if projection := index["projection"]:
        steps.append(_with_arrays("lda", projection))
    if adaptation := index["adaptation"]:
        steps.append(
            _part(
                "fmllr",
                first_model=_gmm(adaptation["unadapted"]),
                target_model=_gmm(adaptation["adapted"]),
                graph=_with_arrays("graph", adaptation["graph"] or index["graph"]),
            )
        )
    if offsets := index["offsets"]:
        ubm = _with_arrays("mixtures", offsets["ubm"])
        steps.append(_part("fmmi", ubm=ubm, matrix=_array(offsets["matrix"])))
    extractor = _part("filterbanks", filters=23, rate=16_000, level=None)
    return _part("front-end", extractor=extractor, steps=steps, trim_noise=False)


def _gmm(gmm: Json) -> Json:
    tree = _with_arrays("tree", gmm["tree"])
    return _part("gmm", tree=tree, mixtures=_with_arrays("mixtures", gmm["mixtures"]))


def _network(network: Json) -> Json:
    shape = {name: network[name] for name in ("kind", "units", "layers")}
    return _part(
        "network",
        tree=_with_arrays("tree", network["tree"]),
        architecture=_part("architecture", **shape, stride=3),
        tensors={name: _array(file) for name, file in network["state"].items()},
        acoustic_scale=network["acoustic_scale"],
        mixed_precision=True,
    )


def _part(name: str, /, **fields: Any) -> Json:
    return {"$type": name, **fields}


def _array(file: str) -> Json:
    return {"$array": file}


def _with_arrays(name: str, fields: Json) -> Json:
    """Return a part whose fields are numbers, and names of arrays' files."""
    return _part(name, **{k: _array(v) if isinstance(v, str) else v for k, v in fields.items()})
