"""Splitting shell code into simple commands, and expanding their words, without running it.

This knows enough of the syntax to find what a script calls. It ignores conditions and loops, and
accepts any text.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from optuna_asr.wrapped.stamps import until_changed

UNKNOWN = "\0"  # stands in a word for a part whose value only running the script would give
_MAX_NESTING = 20
_MAX_WORD = 1 << 16
_BLANKS = re.compile(r"(?:[ \t\r]|\\\n)+|#[^\n]*")
_REDIRECTION = re.compile(r"\d{0,2}(?:<<<|<<-?|<&|<|>>|>&|>\||>)(?!\()|&>>?")
_SEPARATOR = re.compile(r"\\[|;](?=\s)|&&|[|;&\n]")  # Kaldi passes `\|` to run.pl as a pipe
_PLAIN = re.compile(r"""[^\s|;&<>()'"`\\$]+""")
_PLAIN_IN_QUOTES = re.compile(r'[^"`\\$]+')
_VARIABLE = re.compile(r"\$(?:(\w+|[@*])|\{(\w+)(?:\[0\])?(?:(:?[-=]|%/\*)([^{}]*))?\})")
_BRACES = re.compile(r"\$\{[^{}\n]*\}")


@dataclass(frozen=True)
class Variable:
    """``$name``, or ``${name:-operand}`` and its like."""

    name: str
    is_quoted: bool
    operator: str = ""
    operand: str = ""


@dataclass
class Command:
    """A simple command. Each word is a list of parts, in which a list of commands is ``$(...)``."""

    words: list["Word"] = field(default_factory=list)
    outputs: list["Word"] = field(default_factory=list)
    here_document: str = ""


Word = list[str | Variable | list[Command]]


def parse(text: str) -> list[Command]:
    """Return every simple command in shell code, those in substitutions too."""
    parser = _Parser(text)
    parser.read_commands(closer=None, depth=0)
    return parser.commands


@until_changed
def commands_of(path: Path) -> list[Command]:
    return parse(path.read_bytes().decode(errors="replace"))


class _Parser:
    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self._text = text
        self._at = 0
        self._awaited_documents: list[tuple[str, Command]] = []

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at)
        if match:
            self._at = match.end()
        return match

    def _peek(self, length: int = 1) -> str:
        return self._text[self._at : self._at + length]

    def read_commands(self, closer: str | None, depth: int) -> list[Command]:
        """Read up to and including ``closer``, and return the commands at this level."""
        commands = [Command()]
        open_brackets = 0
        while character := self._peek():
            if character == closer and not (closer == ")" and open_brackets):
                self._at += 1
                break
            if self._take(_BLANKS):
                continue
            if redirection := self._take(_REDIRECTION):
                self._read_redirection(redirection[0], commands[-1], closer, depth)
            elif character in "()<>" or _SEPARATOR.match(self._text, self._at):
                if not self._take(_SEPARATOR):
                    self._at += 1
                if character == "(":
                    open_brackets += 1
                elif character == ")":
                    open_brackets = max(0, open_brackets - 1)
                elif character == "\n":
                    self._read_here_documents()
                self.commands.append(commands[-1])
                commands.append(Command())
            elif word := self._read_word(closer, depth):
                commands[-1].words.append(word)
            else:
                self._at += 1  # an unusual kind of space
        self.commands.append(commands[-1])
        return [command for command in commands if command.words]

    def _read_redirection(
        self, operator: str, command: Command, closer: str | None, depth: int
    ) -> None:
        self._take(_BLANKS)
        target = self._read_word(closer, depth)
        if ">" in operator:
            command.outputs.append(target)
        elif operator.lstrip("0123456789") in ("<<", "<<-"):
            marker = "".join(part for part in target if isinstance(part, str))
            if not marker.isdigit():  # $((1 << 4)) is a shift
                self._awaited_documents.append((marker, command))

    def _read_here_documents(self) -> None:
        for marker, command in self._awaited_documents:
            last_line = re.compile(rf"^\t*{re.escape(marker)}\r?$", re.MULTILINE)
            if end := last_line.search(self._text, self._at):
                command.here_document = self._text[self._at : end.start()]
                self._at = end.end()
        self._awaited_documents.clear()

    def _read_word(self, closer: str | None, depth: int) -> Word:
        word: Word = []
        is_quoted = False
        while character := self._peek():
            if plain := self._take(_PLAIN_IN_QUOTES if is_quoted else _PLAIN):
                word.append(plain[0])
            elif character == '"':
                self._at += 1
                is_quoted = not is_quoted
                word.append("")
            elif character == "'":
                end = self._text.find("'", self._at + 1)
                end = len(self._text) if end < 0 else end
                word.append(self._text[self._at + 1 : end])
                self._at = end + 1
            elif character == "\\":
                word.append(self._peek(2)[1:].strip("\n"))
                self._at += 2
            elif character == "$" or (character == "`" and closer != "`"):
                word.append(self._read_expansion(is_quoted, depth))
            else:
                break
        return word

    def _read_expansion(self, is_quoted: bool, depth: int) -> str | Variable | list[Command]:
        if match := self._take(_VARIABLE):
            return Variable(
                name=match[1] or match[2],
                is_quoted=is_quoted,
                operator=match[3] or "",
                operand=match[4] or "",
            )
        if self._take(_BRACES):
            return UNKNOWN
        if depth < _MAX_NESTING and self._peek() == "`":
            self._at += 1
            return self.read_commands(closer="`", depth=depth + 1)
        if depth < _MAX_NESTING and self._peek(2) == "$(":
            self._at += 2
            return self.read_commands(closer=")", depth=depth + 1)
        self._at += 1
        if self._peek() == "#":  # $# starts no comment
            self._at += 1
        return UNKNOWN


def expand(word: Word, variables: Mapping[str, str], *, split: bool = True) -> list[str]:
    """Return the arguments that a word becomes. Unquoted variables are ``split`` at spaces."""
    fields = [""]
    for part in word:
        if isinstance(part, str):
            fields[-1] += part
        elif isinstance(part, list):
            fields[-1] += _output_of(part, variables)
        elif split and not part.is_quoted:
            first, *others = re.split(r"[ \t\n]+", _value_of(part, variables))
            fields[-1] += first
            fields += others
        else:
            fields[-1] += _value_of(part, variables)
    return [text if len(text) < _MAX_WORD else UNKNOWN for text in fields if text]


def _value_of(variable: Variable, variables: Mapping[str, str]) -> str:
    value = variables.get(variable.name, UNKNOWN)
    if variable.operator == "%/*":
        return str(Path(value).parent)
    if variable.operator and value in ("", UNKNOWN):
        default = variable.operand.strip("\"'")
        return _VARIABLE.sub(lambda match: variables.get(match[1] or match[2], UNKNOWN), default)
    return value


def _output_of(commands: list[Command], variables: Mapping[str, str]) -> str:
    """Return what ``$(...)`` prints, for the commands with which scripts find their own folder."""
    folder = variables.get("PWD", UNKNOWN)
    output = UNKNOWN
    for command in commands:
        words = [text for word in command.words for text in expand(word, variables, split=False)]
        operands = [word for word in words if not word.startswith("-")]
        if any(UNKNOWN in word for word in operands):
            return UNKNOWN
        match operands:
            case ["cd", target]:
                folder = os.path.normpath(Path(folder, target))
            case ["pwd"]:
                output = folder
            case ["dirname", target]:
                output = str(Path(target).parent)
            case ["realpath" | "readlink", target] if UNKNOWN not in folder:
                output = os.path.realpath(Path(folder, target))
            case _:
                return UNKNOWN
    return output
