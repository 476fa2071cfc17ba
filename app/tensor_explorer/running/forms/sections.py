"""Splits pasted text at Markdown fences, prompts and cell markers, dropping fences and prompts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from .lines import PastedLine

_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})\s*\{?([\w+-]*)[^`]*$")
_MARKER = re.compile(r"# ?(?:%%|In ?\[(?P<number>\d{1,9}| ?)\]:)")
_PROMPT = re.compile(r"\s*(?:>>>(?!>)|(?:In ?)?\[(?P<number>\d{1,9}|[ *]?)\]:)\s*")
_COLAB_PROMPT = re.compile(r"\[(?P<number>\d{1,9}| )\](?:\s*$|\s+(?=[A-Za-z_%!#]))")
_CONTINUATION = re.compile(r"\s*\.\.\.+(:\s?|\s|$)")
_CELL_MAGIC = re.compile(r"\s*%%[a-zA-Z]")
_PYTHON = re.compile("py|torch|code|doctest")
_SHELLS = {"bash", "sh", "shell", "zsh", "powershell"}
_OUTPUTS = {"output", "out", "text", "txt", "plain", "plaintext", "none", "console", "stdout"}


class Content(Enum):
    """What to expect of the lines that have no prompt."""

    SOURCE = "only code"
    CELL = "code, perhaps with output after it"
    SESSION = "output, perhaps with code among it"
    PROSE = "text, perhaps with code among it"


@dataclass
class Section:
    """A run of lines between two fences, prompts or cell markers."""

    content: Content
    lines: list[PastedLine] = field(default_factory=list)
    prompt: str = ""
    number: int | None = None
    skipped: str = ""


def sections(lines: list[PastedLine]) -> list[Section]:
    return [section for block in _fenced(lines) for section in _prompted(block)]


def marked_sections(lines: list[PastedLine]) -> list[Section]:
    """The cells of a Python file, which start at `# %%` or `# In[1]:`."""
    found = [Section(Content.SOURCE)]
    for line in lines:
        if marker := _match(_MARKER, line):
            found.append(Section(Content.SOURCE, number=_number(marker)))
        found[-1].lines.append(line)
    return found


def has_prompts(lines: list[PastedLine]) -> bool:
    return _is_from_colab(lines) or any(_match(_PROMPT, line) for line in lines)


def _fenced(lines: list[PastedLine]) -> list[Section]:
    fences = {line.number: fence[1].lower() for line in lines if (fence := _match(_FENCE, line))}
    # A lone fence with nothing after it closes a block whose opening was not copied.
    last_text = max((line.number for line in lines if line.text.strip()), default=0)
    is_inside = set(fences) <= {last_text}
    blocks = [Section(Content.CELL if is_inside else Content.PROSE)]
    for line in lines:
        if line.number not in fences:
            blocks[-1].lines.append(line)
            continue
        line.clear()
        is_inside = not is_inside
        blocks.append(_block(fences[line.number], blocks) if is_inside else Section(Content.PROSE))
    return blocks


def _block(language: str, earlier: list[Section]) -> Section:
    if language in _OUTPUTS:
        return Section(Content.SESSION, skipped="output")
    if language in _SHELLS:
        return Section(Content.SESSION, skipped="shell command")
    if language and not _PYTHON.search(language):
        return Section(Content.SESSION, skipped="not Python")
    is_code = language or all(block.content is not Content.CELL for block in earlier)
    return Section(Content.CELL if is_code else Content.SESSION)


def _prompted(block: Section) -> Iterator[Section]:
    is_colab = _is_from_colab(block.lines)
    section = Section(block.content, skipped=block.skipped)
    for line in block.lines:
        prompt = _match(_PROMPT, line) or (_match(_COLAB_PROMPT, line) if is_colab else None)
        if prompt and prompt[0].strip() == section.prompt == f"[{section.number}]:":
            line.replace(0, prompt.end(), "Out[]: ")  # JupyterLab repeats the prompt for output.
        elif prompt:
            if section.content is Content.CELL:
                section.content = Content.PROSE
            yield section
            section = Section(Content.SESSION, prompt=prompt[0].strip(), number=_number(prompt))
            _drop_prompt(line, prompt)
        elif _is_typing(section) and (dots := _CONTINUATION.match(line.text)):
            _drop_prompt(line, dots)
        elif not section.skipped and (marker := _match(_MARKER, line)):
            yield section
            section = Section(Content.SOURCE, number=_number(marker))
        elif not section.skipped and _match(_CELL_MAGIC, line) and _has_code(section):
            yield section  # Only the first line of a cell can be a cell magic.
            section = Section(section.content)
        section.lines.append(line)
    yield section


def _is_from_colab(lines: list[PastedLine]) -> bool:
    """Whether the paste starts with a Colab prompt. Elsewhere, `[1]` is taken for a list."""
    texts = [line.text for line in lines if line.text.strip()]
    return len(texts) > 1 and _COLAB_PROMPT.match(texts[0]) is not None


def _is_typing(section: Section) -> bool:
    return bool(section.lines) and section.lines[-1].has_prompt


def _has_code(section: Section) -> bool:
    return not all(line.is_blank for line in section.lines)


def _drop_prompt(line: PastedLine, prompt: re.Match[str]) -> None:
    line.replace(0, prompt.end())
    # Below a prompt on a line of its own, as in a notebook, dots are code.
    line.has_prompt = bool(line.text) or prompt.re is _CONTINUATION


def _match(pattern: re.Pattern[str], line: PastedLine) -> re.Match[str] | None:
    return None if line.starts_in_string else pattern.match(line.text)


def _number(prompt: re.Match[str]) -> int | None:
    return int(prompt["number"]) if (prompt["number"] or "").isdigit() else None
