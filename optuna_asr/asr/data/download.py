"""Downloading a corpus (AN4) into the user's cache."""

import hashlib
import http.client
import os
import shutil
import sys
import tarfile
import tempfile
import urllib.request
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from filelock import FileLock
from platformdirs import user_cache_path

from optuna_asr.errors import InputError

_TIMEOUT_SECONDS = 30
_WRONG_CONTENT = "its content is not the expected one"


@dataclass(frozen=True)
class Archive:
    """A downloadable ``.tar.gz`` of one folder.

    Hosts recompress archives, so ``size`` and ``checksum`` describe the unpacked files.
    """

    name: str
    url: str
    size: int  # bytes
    checksum: str  # as the function `checksum` computes it


AN4 = Archive(
    name="an4",
    url="https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz",
    size=93_064_551,
    checksum="ccad9b5d9f859bf175024f39cefbdd561b5c03110717a94140a671343cf449ee",
)


def fetch(archive: Archive) -> Path:
    """Return the corpus's folder, downloading it first if this user does not have it.

    The environment variable ``OPTUNA_ASR_DATA`` overrides where corpora are kept, and
    ``OPTUNA_ASR_<NAME>_URL`` where this one is downloaded from.
    """
    data_dir = Path(os.environ.get("OPTUNA_ASR_DATA") or user_cache_path("optuna-asr"))
    url = os.environ.get(f"OPTUNA_ASR_{archive.name.upper()}_URL") or archive.url
    target = data_dir / archive.name
    if target.is_dir():
        return target
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=data_dir) as scratch:
            if not target.is_dir():  # another process may have fetched it while this one waited
                print(f"Downloading {archive.name} to {target}", file=sys.stderr)
                unpacked = Path(scratch, archive.name)
                _download_and_verify(archive, url, unpacked)
                unpacked.rename(target)
    except (OSError, ValueError, tarfile.TarError, zlib.error, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise InputError(
            f"Cannot download {archive.name} from {url}: {reason}. "
            "Try again, or download that file elsewhere, unpack it here and pass its folder as "
            "--corpus. `--corpus demo` needs no network."
        ) from None
    return target


def _download_and_verify(archive: Archive, url: str, folder: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        _unpack(response, folder, max_bytes=archive.size)
    if checksum(folder) != archive.checksum:
        raise ValueError(_WRONG_CONTENT)


def _unpack(stream: IO[bytes], folder: Path, max_bytes: int) -> None:
    """Extract an archive's regular files into ``folder``, without its top-level folder."""
    total_bytes = 0
    with tarfile.open(fileobj=stream, mode="r|gz") as tar:
        for member in tar:
            parts = PurePosixPath(member.name).parts[1:]
            total_bytes += member.size
            if total_bytes > max_bytes or ".." in parts:
                raise ValueError(_WRONG_CONTENT)
            if not member.isfile() or not parts:
                continue
            source = tar.extractfile(member)
            if source is not None:
                path = folder.joinpath(*parts)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(source, file)


def checksum(folder: Path) -> str:
    """Hash the relative name and the content of every file in ``folder``."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    folder_hash = hashlib.sha256()
    for name in sorted(names):
        file_hash = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        folder_hash.update(f"{name}\0{file_hash}\n".encode())
    return folder_hash.hexdigest()
