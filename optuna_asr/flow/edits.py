"""Noticing that the user's Python code is not what the cache keys stand for.

Keys follow source files as they were when first read. The code that runs can differ from those in
three ways, and there is a check for each.
"""

import ast
import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType

from optuna_asr.errors import InputError
from optuna_asr.flow.source import Module, read_module
from optuna_asr.flow.tracing import user_modules

_GO_ON = "Start again, and the study goes on with the code as it is now."


def source_digests() -> dict[Path, str]:
    """Return a digest of each of the user's files that has been read for a key."""
    return {module.path: module.digest for module in user_modules()}


def check_sources(digests: Mapping[Path, str]) -> None:
    """Raise if a file is not as another process read it."""
    for path, digest in digests.items():
        if read_module(path).digest != digest:
            raise InputError(f"{path.name} has changed while the study ran. {_GO_ON}")


@contextlib.contextmanager
def watching_imports() -> Iterator[None]:
    """Raise if the block imports a module whose file has been written since it was read."""
    loaded_before = set(sys.modules)
    yield
    edited = [module for module in user_modules() if module.has_been_written()]
    if edited:
        loaded = _loaded_modules()
        for module in edited:
            if module.path in loaded and loaded[module.path].__name__ not in loaded_before:
                raise InputError(f"{module.path.name} has changed while a stage ran. {_GO_ON}")


def check_constants() -> None:
    """Raise if a module's constant has another value here than a worker would import."""
    loaded = _loaded_modules()
    for module in user_modules():
        if module.path not in loaded or loaded[module.path].__name__ == "__main__":
            continue
        imported = loaded[module.path]
        for name, in_file in _constants(module).items():
            value = vars(imported).get(name, in_file)
            if type(value) is not type(in_file) or value != in_file:
                raise InputError(
                    f"{imported.__name__}.{name} is {value!r} here, but {in_file!r} in "
                    f"{module.path.name}, which is what trials import. Reload the module, or make "
                    "the value a parameter and give it with set=."
                )


def _constants(module: Module) -> dict[str, object]:
    """Return the names that a file sets once, to a number or a text."""
    constants: dict[str, object] = {}
    for name, statements in module.bindings.items():
        node = statements[0].node if len(statements) == 1 else None
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        with contextlib.suppress(ValueError, TypeError):
            value = ast.literal_eval(node.value)
            if isinstance(target, ast.Name) and isinstance(value, int | float | str):
                constants[name] = value
    return constants


def _loaded_modules() -> dict[Path, ModuleType]:
    modules = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
    return {Path(file): module for module in modules if (file := vars(module).get("__file__"))}
