"""Fetching AN4, once."""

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


@dataclass(frozen=True)
class Archive:
    """A ``.tar.gz`` of one folder. Hosts recompress these, so the check is on the files inside."""

    name: str
    url: str
    size: int  # of all files, unpacked
    checksum: str  # see `checksum`


AN4 = Archive(
    "an4",
    "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz",
    93_064_551,
    "ccad9b5d9f859bf175024f39cefbdd561b5c03110717a94140a671343cf449ee",
)


def fetch(archive: Archive) -> Path:
    """Return the corpus's folder, downloading it first if this user does not have it."""
    home = Path(os.environ.get("OPTUNA_ASR_DATA") or user_cache_path("optuna-asr"))
    url = os.environ.get(f"OPTUNA_ASR_{archive.name.upper()}_URL") or archive.url
    target = home / archive.name
    if target.is_dir():
        return target
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=home) as scratch:
            if not target.is_dir():
                print(f"Downloading {archive.name} to {target}", file=sys.stderr)
                folder = Path(scratch, archive.name)
                with urllib.request.urlopen(url, timeout=30) as response:
                    _unpack(response, folder, archive.size)
                if checksum(folder) != archive.checksum:
                    raise ValueError("its content is not the expected one")
                folder.rename(target)
    except (OSError, ValueError, tarfile.TarError, zlib.error, http.client.HTTPException) as error:
        raise InputError(
            f"Cannot download {archive.name} from {url}: {getattr(error, 'reason', error)}. "
            "Try again, or download that file elsewhere, unpack it here and pass its folder as "
            "--corpus. `--corpus demo` needs no network."
        ) from None
    return target


def _unpack(stream: IO[bytes], folder: Path, limit: int) -> None:
    with tarfile.open(fileobj=stream, mode="r|gz") as tar:
        for member in tar:
            parts = PurePosixPath(member.name).parts[1:]
            limit -= member.size
            if limit < 0 or ".." in parts:
                raise ValueError("its content is not the expected one")
            if member.isfile() and parts and (source := tar.extractfile(member)):
                path = folder.joinpath(*parts)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(source, file)


def checksum(folder: Path) -> str:
    """Hash the relative name and the content of every file in ``folder``."""
    total = hashlib.sha256()
    for name in sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()):
        content = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        total.update(f"{name}\0{content}\n".encode())
    return total.hexdigest()
