"""An exported model on disk: one JSON file, and a ``.npy`` file for each array.

The table here is the stored format. Stored names never change. When a class or an attribute is
renamed, only the right-hand side of its entry follows.
"""

import dataclasses
import json
import sys
from pathlib import Path
from types import ModuleType

from optuna_asr import archive
from optuna_asr.archive import Layout
from optuna_asr.asr.data.overlap import Fingerprints
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.decode import Weights
from optuna_asr.asr.frontend.cepstra import Cepstra
from optuna_asr.asr.frontend.filterbanks import Filterbanks
from optuna_asr.asr.frontend.normalise import Normalise, Prior
from optuna_asr.asr.frontend.pipeline import Pipeline
from optuna_asr.asr.gmm.fmllr import Fmllr
from optuna_asr.asr.gmm.fmmi import FeatureOffsets
from optuna_asr.asr.gmm.lda import Projection
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import GmmHmm
from optuna_asr.asr.gmm.sat import AdaptedGmm
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Architecture
from optuna_asr.asr.pretrained.checkpoint import EXPORTED_FOLDER, Checkpoint
from optuna_asr.asr.pretrained.decoding import Decoding
from optuna_asr.asr.pretrained.extractor import EncoderOutputs
from optuna_asr.asr.pretrained.rescoring import LmWeights
from optuna_asr.asr.pretrained.source import ModelSource
from optuna_asr.asr.pretrained.word_lm import WordLm
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.asr.recognizer import probe
from optuna_asr.asr.recognizer.format1 import upgraded_from_format_1
from optuna_asr.asr.recognizer.model import Language, Model, PretrainedModel
from optuna_asr.errors import InputError, PlanError, brief

FORMAT = 2
PRETRAINED_FORMAT = 3  # adds the layouts of pretrained models, and only those are written in it


def _layout(name: str, cls: type, /, **stored_to_attribute: str) -> Layout:
    return Layout(name, cls, stored_to_attribute)


_LAYOUTS = (
    _layout(
        "model",
        Model,
        front_end="front_end",
        acoustic_model="acoustic_model",
        phones="phones",
        language="language",
        by_speaker="by_speaker",
        seen_audio="seen_audio",
        probe="probe",
    ),
    _layout("fingerprints", Fingerprints, places="table"),
    # The front end and its steps
    _layout("front-end", Pipeline, extractor="extractor", steps="steps", trim_noise="trim_noise"),
    _layout("filterbanks", Filterbanks, filters="filters", rate="rate", level="speech_level"),
    _layout("encoder", EncoderOutputs, checkpoint="checkpoint"),
    _layout("cepstra", Cepstra),
    _layout(
        "normalise",
        Normalise,
        by="by",
        mean="mean",
        variance="variance",
        quiet_weight="quiet_weight",
        prior="prior",
    ),
    _layout("prior", Prior, mean="mean", variance="variance", frames="frames"),
    _layout("lda", Projection, left="left", right="right", matrix="matrix"),
    _layout("fmllr", Fmllr, first_model="unadapted", target_model="adapted", graph="graph"),
    _layout("fmmi", FeatureOffsets, ubm="ubm", matrix="matrix"),
    # Acoustic models
    _layout("gmm", GmmHmm, tree="tree", mixtures="mixtures"),
    _layout(
        "mixtures",
        Mixtures,
        offsets="offsets",
        weights="weights",
        means="means",
        variances="variances",
    ),
    _layout(
        "network",
        Hybrid,
        tree="tree",
        architecture="architecture",
        tensors="tensors",
        acoustic_scale="acoustic_scale",
        mixed_precision="mixed_precision",
    ),
    _layout(
        "architecture", Architecture, kind="kind", units="units", layers="layers", stride="stride"
    ),
    _layout(
        "tree",
        Tree,
        roots="roots",
        asks="asks",
        accepts="accepts",
        child="child",
        pdf_phones="pdf_phones",
    ),
    # The language
    _layout(
        "language",
        Language,
        words="words",
        graph="graph",
        right_context="right_context",
        weights="weights",
        beam="beam",
        text_rules="text_rules",
    ),
    _layout("weights", Weights, lm_weight="lm_weight", penalty="penalty"),
    _layout(
        "text-rules", TextRules, keep_punctuation="keep_punctuation", by_character="by_character"
    ),
    _layout(
        "graph",
        PhoneGraph,
        start="start",
        offsets="offsets",
        final="final",
        depth="depth",
        target="target",
        label="label",
        word="word",
        cost="cost",
        contexts="contexts",
    ),
    # Pretrained models
    _layout(
        "pretrained", PretrainedModel, source="source", decoding="decoding", seen_audio="seen_audio"
    ),
    _layout("source", ModelSource, checkpoint="checkpoint", language="language", writing="writing"),
    _layout(
        "checkpoint",
        Checkpoint,
        name="name",
        revision="revision",
        folder="folder",
        family="family",
        layers="layers",
        width="width",
        transcribes="transcribes",
    ),
    _layout("writing", Writing, capitals="capitals", characters="characters"),
    _layout(
        "decoding",
        Decoding,
        beam="beam",
        longest="longest",
        text_rules="text_rules",
        lm="lm",
        weights="weights",
    ),
    _layout("lm-weights", LmWeights, lm_weight="lm_weight", penalty="penalty"),
    _layout(
        "word-lm",
        WordLm,
        words="words",
        order="order",
        hashes="hashes",
        weights="weights",
        text_rules="text_rules",
    ),
)
_BY_NAME = {layout.name: layout for layout in _LAYOUTS}
_BY_CLASS = {layout.cls: layout for layout in _LAYOUTS}
_BY_CLASS[AdaptedGmm] = _BY_NAME["gmm"]  # without the training speakers' names and transforms


def write_model(model: Model, folder: Path, version: str) -> archive.Encoded:
    """Write the model's arrays and MLflow's files, and return what its index must hold.

    ``version`` is that of this package.
    """
    front_end = model.front_end
    is_pretrained = isinstance(front_end.extractor, EncoderOutputs)
    if isinstance(front_end.extractor, EncoderOutputs):
        copy = front_end.extractor.checkpoint.copied_to(folder / EXPORTED_FOLDER)
        front_end = dataclasses.replace(front_end, extractor=EncoderOutputs(copy))
        model = dataclasses.replace(model, front_end=front_end)
    if any(type(part) not in _BY_CLASS for part in (front_end.extractor, *front_end.steps)):
        model = dataclasses.replace(model, probe=probe.repeatable_probe(front_end))
    return _write(model, folder, version, is_pretrained)


def write_pretrained_model(model: PretrainedModel, folder: Path, version: str) -> archive.Encoded:
    """Do as :func:`write_model`, for a model whose checkpoint is within ``folder`` already."""
    return _write(model, folder, version, is_pretrained=True)


def _write(
    model: Model | PretrainedModel, folder: Path, version: str, is_pretrained: bool
) -> archive.Encoded:
    flavor = {"loader_module": "optuna_asr.asr.recognizer"}
    (folder / "MLmodel").write_text(json.dumps({"flavors": {"python_function": flavor}}))  # YAML
    package = "optuna-asr[pretrained]" if is_pretrained else "optuna-asr"
    (folder / "requirements.txt").write_text(f"{package}>={version}\n")
    try:
        encoded = archive.encode(model, folder, _layout_of, self_contained=True)
    except TypeError as error:
        raise PlanError(f"The model cannot be exported. {error}") from None
    return archive.Encoded(
        {"format": PRETRAINED_FORMAT if is_pretrained else FORMAT, "model": encoded}
    )


def _layout_of(cls: type) -> Layout:
    """Return a built-in class's layout. A recipe's own class is stored under its own names."""
    if cls in _BY_CLASS:
        return _BY_CLASS[cls]
    if cls.__module__.startswith("optuna_asr."):
        raise TypeError(f"A {cls.__name__} cannot be part of one. Keep a step's data in arrays.")
    if "." in cls.__qualname__:
        raise TypeError(f"Define {cls.__name__} at the top level of its file.")
    return Layout.as_defined(cls)


def read_model(folder: Path, code: ModuleType | None = None) -> Model | PretrainedModel:
    """Read a model of any format. ``code`` defines the classes that are a recipe's own."""
    try:
        index = json.loads((folder / archive.INDEX).read_bytes())
        version = index["format"]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder} is not an exported model. `optuna-asr tune` ends by naming one."
        ) from None
    if version not in (1, FORMAT, PRETRAINED_FORMAT):
        raise InputError(f"{folder} has model format {version}. Upgrade optuna-asr to use it.")

    def layout_named(name: str) -> Layout:
        return _recipes_layout(name, code, folder) if ":" in name else _BY_NAME[name]

    try:
        if version == 1:
            index = upgraded_from_format_1(index)
        model = archive.decode(json.dumps(index["model"]), folder, layout_named)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"is damaged, or does not fit {code.__file__}" if code else "is damaged"
        raise InputError(f"The model in {folder} {cause}: {brief(error)}") from None
    if isinstance(model, PretrainedModel):
        return model
    if code and model.probe is not None and not probe.gives(model.front_end, model.probe):
        raise InputError(
            f"{code.__file__} no longer computes the features that the model in {folder} was "
            "trained on. Name the file as it was then, or train again."
        )
    return model


def _recipes_layout(name: str, code: ModuleType | None, folder: Path) -> Layout:
    """Find a class in ``code``, or in a module that has been imported with it."""
    module_name, _, class_name = name.partition(":")
    if code is None:
        raise InputError(
            f"The model in {folder} has a part of its recipe's own, {class_name}, and no code is "
            "run from a model. Name the file that defines it: --code FILE.py, or code= in Python."
        )
    for module in (code, sys.modules.get(module_name)):
        cls = getattr(module, class_name, None)
        if isinstance(cls, type) and dataclasses.is_dataclass(cls):
            return Layout.as_defined(cls)
    raise InputError(f"{code.__file__} defines no dataclass {class_name}, which {folder} needs.")
