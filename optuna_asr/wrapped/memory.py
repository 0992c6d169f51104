"""Telling from a failed command's output whether it ran out of memory."""

import re

_OUT_OF_MEMORY = re.compile(
    r"""(?:cuda|hip|xpu|mps\ backend)(?:\ error|\ failure(?:\ 2)?)?\W{1,3}out\ of\ memory
    | (?:cuda|hip)_?error_?(?:out_?of_?memory|memoryallocation)
    | (?:cublas|cudnn|cusolver|cusparse|hipblas|cufft)\w{0,20}_alloc(?:ation)?_failed
    | defaultcpuallocator:\ (?:can't\ allocate|not\ enough)\ memory
    | resource_exhausted:.{0,100}(?:memory|oom|allocat)
    | oom\ when\ allocating
    | failed\ to\ allocate\ (?:a\ )?memory  # Kaldi's CUDA allocator, and ONNX Runtime
    | cannot\ allocate\ memory(?!\ in\ static\ tls)
    | std::bad_alloc
    | memoryerror(?::|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_HINTS = ("memory", "alloc", "oom")  # every such line has one
_HANDLED = re.compile(r"\b(?:skipp(?:ing|ed)|retrying|recover(?:ing|ed)|falling back)\b", re.I)
_RANK = re.compile(r"^\[rank\d+\]: ?")
_PROGRESS = re.compile(r"\b(?:epoch|step|iter|iteration|batch|loss|wer)\b\W{1,4}\d", re.I)
_EXCEPTION = re.compile(r"[\w.]{0,200}(?:Error|Exception)(?::|$)")
# What launchers and the other processes of a parallel run raise when one process has died.
_CONSEQUENCE = re.compile(
    r"ChildFailed|CalledProcess|Process\w{1,9}Exception|NCCL|[Gg]loo|Dist|peer"
)

# The program carried on if this many lines of progress follow, or this many of any kind.
_PROGRESS_LINES = 10
_OTHER_LINES = 200
_LINES_BEFORE_NEW_ERROR = 20
_MAX_QUOTED = 300


class MemoryWatch:
    """Keeps the ``line`` that last reported a lack of memory, until the program has carried on."""

    def __init__(self) -> None:
        self.line: str | None = None
        self._progress_lines = 0
        self._other_lines = 0

    def read(self, text: str) -> None:
        """Read the next run of whole lines."""
        if self.line is None and not _has_hint(text):
            return
        for line in text.splitlines():
            self._read_line(_RANK.sub("", line).rstrip())

    def _read_line(self, line: str) -> None:
        if not line:
            return
        is_source = line.lstrip().startswith(("except ", "raise ", "if "))  # in a traceback
        if _has_hint(line) and not is_source and (match := _OUT_OF_MEMORY.search(line)):
            begin = max(0, match.end() - _MAX_QUOTED)
            self.line = None if _HANDLED.search(line) else line[begin:][:_MAX_QUOTED].strip()
            self._progress_lines = 0
            self._other_lines = 0
        elif self.line is not None and not line[0].isspace() and self._has_carried_on(line):
            self.line = None

    def _has_carried_on(self, line: str) -> bool:
        if _EXCEPTION.match(line) and not _CONSEQUENCE.search(line):
            return self._progress_lines > 0 or self._other_lines >= _LINES_BEFORE_NEW_ERROR
        if _PROGRESS.search(line):
            self._progress_lines += 1
        else:
            self._other_lines += 1
        return self._progress_lines >= _PROGRESS_LINES or self._other_lines >= _OTHER_LINES


def _has_hint(text: str) -> bool:
    lowered = text.lower()
    return any(hint in lowered for hint in _HINTS)
