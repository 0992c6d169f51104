"""Finding the scripts, modules, programs and configuration files that a command line runs.

A file that the command writes must never be among them, since it would change with every run.
Where a file could be either, it is left out.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from optuna_asr.wrapped import shell
from optuna_asr.wrapped.arguments import (
    CONFIG_NAME,
    CONFIG_SUFFIXES,
    RESULT_NAME,
    outputs_among,
    says,
    with_options,
)
from optuna_asr.wrapped.imports import (
    Import,
    Imports,
    ModuleSearch,
    imports_in,
    imports_of,
)
from optuna_asr.wrapped.paths import is_file, is_folder, is_system, joined
from optuna_asr.wrapped.shell import UNKNOWN
from optuna_asr.wrapped.stamps import until_changed

_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".pl", ".awk", ".rb", ".lua", ".jl", ".js", ".R")
_MAX_DEPTH = 40

_SHELL = re.compile(r"(?:ba|da|z|k|a)?sh")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_OTHER_INTERPRETER = re.compile(r"perl|[gm]?awk|ruby|lua|julia|node|Rscript")
_LAUNCHER = re.compile(
    r"env|exec|command|time|timeout|nice|ionice|nohup|setsid|stdbuf|taskset|numactl|xargs|parallel"
    r"|srun|mpirun|mpiexec|uv|poetry|pixi|conda|mamba|micromamba|torchrun|accelerate|deepspeed"
    r"|(?:run|queue|slurm|pbs|ssh|retry)\.pl"
)
_KEYWORD = re.compile(r"if|then|elif|else|while|until|do|!|\{|export|local|readonly|declare")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def code_files(words: Sequence[str], folder: Path) -> dict[Path, str]:
    """Return the files of code that a command runs in ``folder``, each with a portable name."""
    folder = folder.resolve()
    search = _Search(folder, excluded=set())
    search.start(words)
    written = {path for path in search.found if search.may_write(path)}
    if written:  # what those files call must not count either
        search = _Search(folder, excluded=written)
        search.start(words)
    return search.found


@dataclass
class _Shell:
    """The state of the shell that runs a command.

    Attributes:
        variables: The environment, and what the script has assigned so far.
        folders: The working folder, then earlier ones: a ``cd`` may have been undone.
        script: The script that it runs, or None for the command line itself.
        depth: How many commands led to this one.
    """

    variables: dict[str, str]
    folders: list[Path]
    script: Path | None = None
    depth: int = 0
    sourced: set[Path] = field(default_factory=set)

    def child(self) -> "_Shell":
        return replace(
            self,
            variables=dict(self.variables),
            folders=list(self.folders),
            depth=self.depth + 1,
            sourced=set(),
        )

    def search_path(self, variable: str) -> list[Path]:
        entries = self.variables.get(variable, "").split(":")
        return [joined(self.folders[0], x) for x in entries if x and UNKNOWN not in x]


class _Search:
    """One walk from a command line through everything that it calls or imports."""

    def __init__(self, folder: Path, excluded: set[Path]) -> None:
        self.found: dict[Path, str] = {}
        self._folder = folder
        self._excluded = excluded
        self._written: set[Path] = set()
        self._unexplained: set[Path] = set()  # configuration files that scripts pass by position
        self._certain: set[Path] = set()
        self._followed_scripts: set[tuple[Path, Path]] = set()
        self._modules = ModuleSearch(folder, add=self._add)
        self._path_folders: dict[tuple[str, Path], list[Path]] = {}
        self._programs: dict[tuple[str, str, Path], Path | None] = {}

    def start(self, words: Sequence[str]) -> None:
        variables = {"PATH": os.defpath, **os.environ, "PWD": str(self._folder)}
        self._command(words, _Shell(variables=variables, folders=[self._folder]))

    def may_write(self, path: Path) -> bool:
        if path in self._unexplained and path not in self._certain:
            return True
        return not self._written.isdisjoint([path, *path.parents])

    def _add(self, path: Path, name: str | None = None) -> bool:
        """Record a file unless it is excluded or the system's, and say whether it was recorded."""
        if path in self.found:
            return True
        if path in self._excluded or not is_file(path) or is_system(path):
            return False
        if name is None and path.is_relative_to(self._folder):
            name = str(path.relative_to(self._folder))
        self.found[path] = name or path.name
        return True

    def _files(self, word: str, state: _Shell) -> list[Path]:
        """Return the existing files that a word may name."""
        paths = dict.fromkeys(joined(folder, word) for folder in state.folders)
        return [path for path in paths if is_file(path)]

    def _on_path(self, name: str, state: _Shell) -> Path | None:
        place = (state.variables.get("PATH", ""), state.folders[0])
        if place not in self._path_folders:
            folders = dict.fromkeys(state.search_path("PATH"))
            self._path_folders[place] = list(filter(is_folder, folders))
        key = (name, *place)
        if key not in self._programs:
            paths = (folder / name for folder in self._path_folders[place])
            programs = (path for path in paths if is_file(path) and os.access(path, os.X_OK))
            self._programs[key] = next(programs, None)
        return self._programs[key]

    # Commands

    def _command(self, words: Sequence[str], state: _Shell, here_document: str = "") -> None:
        if not words or state.depth > _MAX_DEPTH:
            return
        program, *arguments = words
        name = program.rpartition("/")[2]
        if _SHELL.fullmatch(name):
            self._shell_command(arguments, state, here_document)
            return
        is_own = self._program(program, state)
        if _PYTHON.fullmatch(name):
            self._python_command(arguments, state, here_document)
        elif _LAUNCHER.fullmatch(name) or UNKNOWN in name:
            self._launched_command(arguments, state, here_document)
        else:
            self._note_outputs(name, arguments, state)
            # A system tool in a script, such as echo, chmod or rm, only handles the files it names.
            if is_own or state.script is None or _OTHER_INTERPRETER.fullmatch(name):
                self._arguments(arguments, state)

    def _program(self, word: str, state: _Shell) -> bool:
        """Follow a program, and say whether it may be other than one of the system's tools."""
        if "/" in word:
            paths = self._files(word, state)
            for path in paths:
                self._script(path, state)
            return not any(map(is_system, paths))
        program = self._on_path(word, state)
        if program is None or is_system(program):
            return False
        self._script(program, state, name=word)
        return True

    def _script(
        self, path: Path, state: _Shell, *, name: str | None = None, language: str | None = None
    ) -> None:
        if not self._add(path, name):
            return
        try:
            language = language or _language(path)
            if language == "python":
                self._python_file(path, state)
            elif language == "shell" and (path, state.folders[0]) not in self._followed_scripts:
                self._followed_scripts.add((path, state.folders[0]))
                inner = state.child()
                inner.script = path
                inner.variables |= {"0": str(path), "BASH_SOURCE": str(path)}
                self._shell_code(shell.commands_of(path), inner)
        except OSError:
            return  # what cannot be read cannot be followed

    def _launched_command(self, words: Sequence[str], state: _Shell, here_document: str) -> None:
        """Follow the command among the arguments of env, srun, Kaldi's ``$cmd`` or their like."""
        inner = state.child()
        for index, word in enumerate(words):
            rest = words[index:]
            if assignment := _ASSIGNMENT.fullmatch(word):
                inner.variables[assignment[1]] = assignment[2]
            elif word in ("-m", "--module") and rest[1:] and not self._is_program(rest[1], inner):
                self._python_command(["-m", *rest[1:]], inner, here_document)
                break
            elif word.endswith(_SCRIPT_SUFFIXES) and self._files(word, inner):
                self._command([word if "/" in word else f"./{word}", *rest[1:]], inner)
                break
            elif self._is_program(word, inner):
                self._command(rest, inner, here_document)
                break
        self._note_outputs("", words, state)
        self._arguments(words, state)

    def _is_program(self, word: str, state: _Shell) -> bool:
        if "/" not in word:
            return self._on_path(word, state) is not None
        # On some disks every file is executable, a launcher's log file too.
        return any(os.access(x, os.X_OK) and _language(x) for x in self._files(word, state))

    def _arguments(self, arguments: Sequence[str], state: _Shell) -> None:
        """Record the scripts and configuration files among a command's arguments."""
        for option, value in with_options(arguments):
            if value.endswith(_SCRIPT_SUFFIXES):
                for path in self._files(value, state):
                    self._script(path, state)
            elif value.endswith(CONFIG_SUFFIXES):
                for path in self._files(value, state):
                    self._configuration(path, option, state)

    def _configuration(self, path: Path, option: str, state: _Shell) -> None:
        is_in_config_folder = path.parent != self._folder and says(CONFIG_NAME, path.parent.name)
        if says(CONFIG_NAME, option):
            self._add(path)
            if state.script is None:
                self._certain.add(path)
        elif says(RESULT_NAME, f"{option} {path.stem}"):
            return
        elif is_in_config_folder or (state.script is None and path.suffix != ".json"):
            self._add(path)
            self._certain.add(path)
        else:
            self._unexplained.add(path)

    def _note_outputs(self, program: str, arguments: Sequence[str], state: _Shell) -> None:
        for word in outputs_among(arguments, program, state.folders[0]):
            self._note_written(word, state)

    def _note_written(self, word: str, state: _Shell) -> None:
        path = joined(state.folders[0], word)
        if UNKNOWN not in word and not self._folder.is_relative_to(path):
            self._written.add(path)

    # Shell

    def _shell_command(self, arguments: Sequence[str], state: _Shell, here_document: str) -> None:
        for index, (previous, word) in enumerate(pairwise(["", *arguments])):
            if word.startswith(("-", "+")) or re.fullmatch(r"[-+][a-z]*[oO]", previous):
                continue
            rest = arguments[index + 1 :]
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in arguments[:index]):
                inner = state.child()
                inner.variables |= {str(number): value for number, value in enumerate(rest)}
                self._shell_code(shell.parse(word), inner)
            elif paths := self._files(word, state):
                for path in paths:
                    self._script(path, state, language="shell")
            elif "/" not in word:
                self._program(word, state)
            self._note_outputs("", rest, state)
            self._arguments(rest, state)
            return
        self._shell_code(shell.parse(here_document), state.child())

    def _shell_code(self, commands: Sequence[shell.Command], state: _Shell) -> None:
        for command in commands:
            for output in command.outputs:
                for word in shell.expand(output, state.variables, split=False):
                    self._note_written(word, state)
            match self._assign_and_expand(command, state):
                case ["cd" | "pushd", *_, target] if UNKNOWN not in target:
                    folder = joined(state.folders[0], target)
                    state.folders = list(dict.fromkeys([folder, *state.folders[:2], self._folder]))
                    state.variables["PWD"] = str(folder)
                case ["." | "source", script, *_]:
                    self._source(script, state)
                case ["for", variable, "in", *values]:
                    state.variables[variable] = UNKNOWN
                    self._arguments([x for x in values if x.endswith(_SCRIPT_SUFFIXES)], state)
                case ["eval", *words] if state.depth < _MAX_DEPTH // 2:
                    self._shell_code(shell.parse(" ".join(words)), state.child())
                case words:
                    self._command(words, state, command.here_document)

    def _assign_and_expand(self, command: shell.Command, state: _Shell) -> list[str]:
        """Carry out a command's leading assignments, and return the words that follow them."""
        for index, word in enumerate(command.words):
            text = "".join(shell.expand(word, state.variables, split=False))
            if assignment := _ASSIGNMENT.fullmatch(text):
                variable, value = assignment.groups()
                state.variables[variable] = value
                if value.endswith(_SCRIPT_SUFFIXES):  # another branch may assign another script
                    self._arguments([value], state)
            elif not _KEYWORD.fullmatch(text):
                rest = command.words[index:]
                return [text for word in rest for text in shell.expand(word, state.variables)]
        return []

    def _source(self, word: str, state: _Shell) -> None:
        paths = self._files(word, state)
        if not paths and "/" not in word:
            paths = [x / word for x in state.search_path("PATH") if is_file(x / word)][:1]
        for path in paths:
            if path in state.sourced or not self._add(path):
                continue
            state.sourced.add(path)
            inner = replace(state, script=path)  # shares the variables, as sourcing does
            caller = state.variables.get("BASH_SOURCE", UNKNOWN)
            state.variables["BASH_SOURCE"] = str(path)
            try:
                self._shell_code(shell.commands_of(path), inner)
            except OSError:
                continue
            finally:
                state.variables["BASH_SOURCE"] = caller
            state.folders = inner.folders

    # Python

    def _python_command(self, arguments: Sequence[str], state: _Shell, here_document: str) -> None:
        roots = self._import_roots(state)
        for index, (previous, word) in enumerate(pairwise(["", *arguments])):
            if word.startswith("-") or previous in ("-W", "-X"):
                continue
            rest = arguments[index + 1 :]
            if "-" in arguments[:index]:
                break
            if re.fullmatch(r"-[a-zA-Z]*m", previous):
                self._modules.follow(Imports(modules=(Import(f"{word}.__main__"),)), None, roots)
                if word.startswith(("torch.distributed.", "accelerate.")):
                    self._launched_command(rest, state, here_document)
            elif re.fullmatch(r"-[a-zA-Z]*c", previous):
                self._modules.follow(imports_in(word), None, roots)
            else:
                for path in self._files(word, state):
                    self._script(path, state, language="python")
            self._note_outputs("", rest, state)
            self._arguments(rest, state)
            return
        self._modules.follow(imports_in(here_document), None, roots)

    def _import_roots(self, state: _Shell) -> list[Path]:
        # A project that is installed as editable usually has its package in src.
        return [*state.folders, *state.search_path("PYTHONPATH"), self._folder / "src"]

    def _python_file(self, path: Path, state: _Shell) -> None:
        # Python looks beside the file that a link points to.
        roots = [path.parent, path.resolve().parent, *self._import_roots(state)]
        self._modules.follow(imports_of(path), path, roots)


@until_changed
def _language(path: Path) -> str | None:
    """Return "python", "shell" or "other" for a script or program, and None for other files."""
    try:
        with path.open("rb") as file:
            first_line = file.readline(256).decode(errors="replace")
    except OSError:
        return None
    interpreter = re.split(r"[\s/]+", first_line) if first_line.startswith("#!") else []
    if path.suffix == ".py" or any(map(_PYTHON.fullmatch, interpreter)):
        return "python"
    if path.suffix in (".sh", ".bash") or any(map(_SHELL.fullmatch, interpreter)):
        return "shell"
    if interpreter or first_line.startswith("\x7fELF"):
        return "other"
    return None
