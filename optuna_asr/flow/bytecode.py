"""A function's compiled code, without its layout, and the names that it takes from outside."""

import bisect
import dis
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from optuna_asr.flow.source import Dotted

_PADDING = ("NOP", "EXTENDED_ARG")  # these come and go with line breaks and docstrings
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_CLASS_NOTES = ("__doc__", "__firstlineno__")  # what a class's body stores about its source
_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
_SIGNATURE_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def listing(code: CodeType) -> list[Any]:
    """Return the signature, instructions and exception handlers. Inner code is left as it is."""
    instructions = _instructions(code)
    offsets = [instruction.offset for instruction in instructions]

    def position(offset: int) -> int:
        return bisect.bisect_left(offsets, offset)

    steps = []
    for instruction in instructions:
        argument = instruction.argval
        if instruction.opcode in dis.hasconst:
            argument = code.co_consts[instruction.arg or 0]
        elif instruction.opcode in _JUMPS:
            argument = position(argument)
        elif instruction.opname == "FORMAT_VALUE":  # its value is a function
            argument = instruction.arg
        steps.append((instruction.opname, argument))
    handlers = [
        (position(entry.start), position(entry.end), position(entry.target), entry.depth)
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    counts = (code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount)
    return [counts, code.co_flags & _SIGNATURE_FLAGS, code.co_varnames, steps, handlers]


def global_names(code: CodeType) -> set[Dotted]:
    """Return each global that is read, with the attributes that are read from it at once."""
    names = set()
    for inner in _with_inner_code(code):
        name: Dotted = ()
        for instruction in _instructions(inner):
            if name and instruction.opname in _ATTRIBUTE_LOADS:
                name = (*name, instruction.argval)
                continue
            names.add(name)
            name = (instruction.argval,) if instruction.opname in _GLOBAL_LOADS else ()
    return names - {()}


def imported_names(code: CodeType) -> set[Dotted]:
    """Return what the import statements within the code name, as absolute dotted names."""
    names = set()
    for inner in _with_inner_code(code):
        module: Dotted = ()
        instructions = _instructions(inner)
        for i, instruction in enumerate(instructions):
            if instruction.opname == "IMPORT_NAME":
                module = tuple(instruction.argval.split("."))
                is_plain_import = instructions[i - 1].argval is None  # it has no list of names
                if is_plain_import:
                    names.add(module)
            elif instruction.opname == "IMPORT_FROM":
                names.add((*module, instruction.argval))
    return names


def all_names(code: CodeType) -> set[str]:
    """Return the names of all globals and attributes in the code."""
    return {name for inner in _with_inner_code(code) for name in inner.co_names}


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    kept: list[dis.Instruction] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "STORE_NAME" and instruction.argval in _CLASS_NOTES:
            kept.pop()  # the loading of its value
        elif instruction.opname not in _PADDING:
            kept.append(instruction)
    return kept
