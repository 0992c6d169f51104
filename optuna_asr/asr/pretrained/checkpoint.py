"""Finding a pretrained model, on the Hugging Face hub or in a folder. This loads no weights."""

import contextlib
import glob
import hashlib
import importlib.util
import json
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from optuna_asr.archive import INDEX, file_digest
from optuna_asr.errors import InputError, brief

EXPORTED_FOLDER = "huggingface"  # within an exported model
_LIBRARIES = ("transformers", "peft", "num2words")
_CTC_TYPES = ("wav2vec2", "hubert", "wavlm")  # MMS and XLS-R are of the first
_CONFIG = "config.json"
_WEIGHTS = "model*.safetensors"
_HUB_NAME = re.compile(r"(?P<repo>(?P<owner>\w[\w.-]*)/[\w.-]+)(@(?P<revision>[\w./-]+))?")


@dataclass(frozen=True)
class Checkpoint:
    """A model's files in Hugging Face's format, and what its configuration says.

    Attributes:
        name: Its name on the hub, or its folder's.
        revision: The hub's commit, or a digest of the folder's files.
        folder: Where the files are.
        family: ``whisper``, or ``ctc`` for wav2vec 2.0 and its relatives.
        layers: How many layers the encoder has.
        width: The size of the encoder's vectors.
        transcribes: Whether it does so as it comes. A CTC model may lack its output layer.
    """

    name: str
    revision: str
    folder: Path
    family: Literal["whisper", "ctc"]
    layers: int
    width: int
    transcribes: bool

    def __str__(self) -> str:
        return f"{self.name}, revision {self.revision[:12]}"

    def copied_to(self, folder: Path) -> Self:
        folder.mkdir()
        for path in _files(self.folder, language=None):
            shutil.copyfile(path, folder / path.name)
        return replace(self, folder=folder)

    @property
    def key(self) -> str:
        """Stands for the files, wherever they lie."""
        return self.revision

    @classmethod
    def find(cls, name: str, language: str | None = None) -> Self:
        """Open a folder, or download ``OWNER/NAME[@REVISION]``. MMS has files for each language."""
        check_libraries()
        folder = Path(name).expanduser()
        if (folder / INDEX).is_file() and (folder / EXPORTED_FOLDER).is_dir():
            raise InputError(
                f"{name} is a model that optuna-asr exported. To start from its weights, give "
                f"{folder / EXPORTED_FOLDER}."
            )
        if folder.is_dir():
            return cls._in_folder(folder, folder.resolve().name, language)
        if not is_hub_name(name):
            raise InputError(
                f"{name} is neither a folder nor a name on the hub. Such a name begins with its "
                "owner, as in openai/whisper-base."
            )
        folder = _download(name, language)
        return cls._in_folder(folder, name.partition("@")[0], language, revision=folder.name)

    @classmethod
    def _in_folder(cls, folder: Path, name: str, language: str | None, revision: str = "") -> Self:
        config = read_config(folder, name)
        if not any(folder.glob(_WEIGHTS)):
            raise InputError(
                f"{name} has no model.safetensors. Other formats can run code, and are not loaded. "
                "If you trust it, load it with transformers, call save_pretrained, and name that "
                "folder."
            )
        if not revision:
            files = _files(folder, language)
            digests = " ".join(f"{path.name} {file_digest(path)}" for path in files)
            revision = hashlib.sha256(digests.encode()).hexdigest()[:40]
        is_whisper = config["model_type"] == "whisper"
        has_head = any(kind.endswith("ForCTC") for kind in config.get("architectures") or ())
        return cls(
            name=name,
            revision=revision,
            folder=folder.absolute(),
            family="whisper" if is_whisper else "ctc",
            layers=config["encoder_layers" if is_whisper else "num_hidden_layers"],
            width=config["d_model" if is_whisper else "hidden_size"],
            transcribes=is_whisper or (has_head and (folder / "vocab.json").is_file()),
        )


def check_libraries() -> None:
    if not all(importlib.util.find_spec(name) for name in _LIBRARIES):
        raise InputError(
            "Pretrained models need more libraries: pip install 'optuna-asr[pretrained]'"
        )


def is_hub_name(name: str) -> bool:
    """Say whether ``name`` may be asked of the hub. A mistyped path is not sent there."""
    match = _HUB_NAME.fullmatch(name)
    return bool(match and match["owner"] != "models" and not Path(match["owner"]).exists())


def names_checkpoint(name: str) -> bool:
    """Say whether ``name`` stands for a model in Hugging Face's format, and not one of ours."""
    folder = Path(name)
    return is_hub_name(name) or ((folder / _CONFIG).is_file() and not (folder / INDEX).exists())


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """Return the configuration of a model that is of a supported kind."""
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        kind = config["model_type"]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{name} is not a model that transformers saved: it has no readable {_CONFIG}."
        ) from None
    if kind not in ("whisper", *_CTC_TYPES) or config.get("add_adapter"):
        raise InputError(
            f"{name} is a {kind} model of a kind that is not supported. Use Whisper, wav2vec 2.0, "
            "HuBERT, WavLM or MMS."
        )
    return config


def _patterns(language: str | None) -> list[str]:
    adapter = [f"adapter.{glob.escape(language)}.safetensors"] if language else []
    return ["*.json", "*.txt", _WEIGHTS, *adapter]


def _files(folder: Path, language: str | None) -> list[Path]:
    return sorted({path for pattern in _patterns(language) for path in folder.glob(pattern)})


def _download(name: str, language: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    repo, _, revision = name.partition("@")

    class NoBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})

    def files(patterns: list[str], revision: str | None, show: bool = False) -> Path:
        bar = tqdm if show and sys.stderr.isatty() else NoBar
        try:
            with _without_telemetry():
                return Path(
                    snapshot_download(
                        repo, revision=revision, allow_patterns=patterns, tqdm_class=bar
                    )
                )
        except Exception as error:  # the hub's errors and its HTTP client's share no other base
            raise InputError(
                f"Cannot download {name}: {brief(error).rstrip('.')}. Check the name. With no "
                f"network, run `hf download {repo} --local-dir FOLDER` elsewhere, copy that folder "
                "here, and give it in place of the name."
            ) from None

    folder = files([_CONFIG], revision or None)
    read_config(folder, name)  # before gigabytes of the wrong model are fetched
    return files(_patterns(language), revision=folder.name, show=not any(folder.glob(_WEIGHTS)))


@contextlib.contextmanager
def _without_telemetry() -> Iterator[None]:
    from huggingface_hub import constants

    before = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before
