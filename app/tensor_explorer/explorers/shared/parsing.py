"""Parses numbers, shapes, indices and matrices as people type them.

Each text is rewritten as a Python expression, which `arithmetic` evaluates.
"""

import ast
import builtins
import re
import unicodedata
from contextlib import suppress
from itertools import groupby
from typing import Any

from ...core import Shape, TensorError
from ...core.indexing import KeyItem
from .arithmetic import FUNCTION_NAMES, NotANumber, evaluate, parse_expression

MAX_NDIM = 8
MAX_SIZE = 10**9
MAX_MATRIX_SIDE = 6
_MAX_WHOLE = 10**18
_MAX_CHARACTERS = 2_000
_LOOK_ALIKES = str.maketrans("−–—‐⁄∕∗✕⨯", "----//*××")
_FRACTION = re.compile(r"(\d*)([¼-¾⅐-⅞])")
_TO_PYTHON_SYMBOLS = str.maketrans(
    {"·": "*", "⋅": "*", "•": "*", "÷": "/", "^": "**", "∞": "inf", "π": "pi"}
    | {"⌊": "floor(", "⌋": ")", "⌈": "ceil(", "⌉": ")", "{": "[", "}": "]", "⟨": "[", "⟩": "]"}
)
_TO_PYTHON_SYNTAX = {
    r"(?:√|\bsqrt) ?([\d.]+)": r"√(\1)",
    # 2(3 + 1) is a product, but people disagree on what 6/2(1 + 2) is.
    r"(?<![\w./%])(?<!/ |\*\*)([\d.]+|\([^(),/]*\)|\([\d+]+/\d+\)(?=\[))(?=[(\[√])": r"\1*",
    r"(?:√|\bsqrt) ?": "sqrt",
    r"([\d.]+) ?%(?! ?[-\w.(])": r"(\1/100)",
    r",? and ": ", ",
}
"""Replacements, in order, for the ways in which mathematics on paper differs from Python."""
_ASSIGNMENT = re.compile(r"^[A-Za-z_][\w.]*\s*=\s*")
_LEADING_NAME = re.compile(r"^(?:[\w.]*\.)?([A-Za-z_]\w*|(?i:shape|size) )(?=\[|\((?!\)))")
_PRINTED_DETAIL = re.compile(r",\s*(dtype|device|grad_fn|requires_grad)=[^,()]*")
_TIMES = re.compile(r"(?<=[\d.)])\s*(?:[xX×]|-?by-?)\s*(?=[-+\d.(\[]|sqrt)")
_ROW_END = ";"
_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2}([, '’])\d{3}(\1\d{3})*(?!\d)")
# A sign that touches only the number after it starts an entry, as in NumPy's [1 -2].
_GAP = re.compile(r"(?<=[\w.\])])\s+(?=[-+]?[\w.\[(])|(?<=\])(?=\[)")


def normalise_text(text: str) -> str:
    """Undo what word processors and phones do to typed code, such as long dashes."""
    # Unicode's own normal form would turn 2³ into 23, and 1½ into 11/2.
    text = re.sub("⁻?[⁰¹²³⁴-⁹]+", r"**\g<0>", text)
    text = _FRACTION.sub(lambda found: f"({found[1] and found[1] + '+'}{found[2]})", text)
    text = unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
    return text.strip("\ufeff\u200b` \t\r\n")


def quote_text(text: str) -> str:
    """Quote a user's text for an error message, shortened if it is long."""
    return f"“{text if len(text) <= 24 else text[:23] + '…'}”"


def check_length(text: str, longest: int) -> str:
    if len(text) > longest:
        raise TensorError(f"That is {len(text):,} characters, and the limit is {longest:,}.")
    return text


def join_thousands(text: str) -> str:
    return _THOUSANDS.sub(lambda number: number[0].replace(number[1], ""), text)


def insert_commas(text: str) -> str:
    """Put commas between entries that only spaces separate.

    A list such as `1,000` is refused, since it could also be one number.
    """
    for number in _THOUSANDS.finditer(text):
        if f"{number[1]}0" in number[0]:
            raise TensorError(
                f"Is {quote_text(number[0])} one number or several? Write "
                f"{join_thousands(number[0])} for one, or put a comma and a space between them."
            )
    return _GAP.sub(", ", text)


def _as_python(text: str) -> str:
    """Rewrite a text as one line of Python, without a leading `name =` or a printed `dtype=`."""
    line = " ".join(normalise_text(check_length(text, _MAX_CHARACTERS)).split())
    line = _PRINTED_DETAIL.sub("", _ASSIGNMENT.sub("", line)).translate(_TO_PYTHON_SYMBOLS)
    for pattern, replacement in _TO_PYTHON_SYNTAX.items():
        line = re.sub(pattern, replacement, line)
    return line


def _evaluate_text(source: str, text: str, entry: str, example: str) -> Any:
    """Evaluate what a `text` was rewritten to. An error names the `entry` and an `example`."""
    node = parse_expression(re.sub(r"(?<![\w.])0+(?=\d)", "", source))  # Python refuses 07.
    if node is not None:
        try:
            return evaluate(node)
        except NotANumber as error:
            fault = f"{quote_text(error.part)} is not {entry}"
    elif any(source.count(left) != source.count(right) for left, right in ("()", "[]")):
        fault = "The brackets do not pair up"
    elif re.search(r"(^|[,(\[])\s*(,|$)", source):
        fault = "A number is missing"
    else:
        fault = f"{quote_text(text)} cannot be read"
    raise TensorError(f"{fault}: write something like {example}.")


def parse_number(text: str, entry: str = "one number") -> float:
    """Parse one number or calculation, such as 1,200 or (2 + 3) × 4. The tuple (5,) counts as 5."""
    example = "12 or 3 * 4"
    match _evaluate_text(_TIMES.sub("*", join_thousands(_as_python(text))), text, entry, example):
        case (int() | float() as number) | tuple([int() | float() as number]):
            return number
    raise TensorError(f"{quote_text(text)} is not {entry}: write something like {example}.")


def parse_whole(text: str) -> int:
    return _whole(parse_number(text, "a whole number"), "12")


def _whole(value: Any, example: str) -> int:
    if isinstance(value, list | tuple):
        raise TensorError(f"The brackets do not pair up around one list, as in {example}.")
    if type(value) not in (int, float) or value % 1 != 0:
        fault = f"{quote_text(str(value))} is not a whole number"
        raise TensorError(f"{fault}: write something like {example}.")
    if abs(value) >= _MAX_WHOLE:
        raise TensorError(f"{quote_text(str(value))} is too large: use up to 18 digits.")
    return int(value)


def parse_values(text: str, entry: str = "a number", has_rows: bool = False) -> Any:
    """Parse nested lists as Python, NumPy, PyTorch or MATLAB write them. Brackets are optional.

    `1; 2; 3` is a list of numbers, or with `has_rows` a list of rows.
    """
    source = re.sub(r"[;|] ?(?=[\])]|$)", "", _as_python(text))
    return _split_rows(_evaluate_list(source, text, entry, "[[1, 2], [3, 4]]"), has_rows)


def _evaluate_list(source: str, text: str, entry: str, example: str) -> Any:
    source = re.sub("[;|]", f", {_ROW_END!r}, ", insert_commas(_TIMES.sub("*", source)))
    value = _evaluate_text(source, text, entry, example)
    return value if isinstance(value, list | tuple) else [value]


def _split_rows(value: Any, has_rows: bool) -> Any:
    """Group the entries of each list into rows, where it has marks for the ends of rows."""
    if not isinstance(value, list | tuple):
        return value
    items = [_split_rows(item, has_rows) for item in value]
    if _ROW_END not in items:
        return type(value)(items)
    rows = [[*row] for is_end, row in groupby(items, lambda item: item == _ROW_END) if not is_end]
    if not has_rows and all(len(row) == 1 for row in rows):
        return [row[0] for row in rows]
    return [row[0] if len(row) == 1 and isinstance(row[0], list | tuple) else row for row in rows]


def parse_numbers(text: str, example: str = "(2, 3)", most: int = MAX_NDIM) -> tuple[int, ...]:
    """Parse integers written as (2,3), 2, 3, [2 3], 2x3, torch.Size([2, 3]), (3,) or (4, 2*3)."""
    source = _as_python(text).replace(";", ",")
    # The name in X[0, 1] or view(2, 3) adds nothing, but sqrt(4) and reversed((2, 3)) compute.
    if (name := _LEADING_NAME.match(source)) and name[1] not in {*FUNCTION_NAMES, *dir(builtins)}:
        source = source[name.end() :].replace("][", ", ")
    if not source:
        raise TensorError(f"Type whole numbers, such as {example}, or () for none.")
    if "," not in source:
        source = _TIMES.sub(", ", source)
    return _whole_numbers(_evaluate_list(source, text, "a whole number", example), example, most)


def _whole_numbers(values: Any, example: str, most: int) -> tuple[int, ...]:
    while len(values) == 1 and isinstance(values[0], list | tuple):
        values = values[0]
    numbers = tuple(_whole(value, example) for value in values)
    if len(numbers) > most:
        raise TensorError(f"That is {len(numbers)} axes, and at most {most} can be drawn.")
    return numbers


def integer_arguments(arguments: list[ast.expr]) -> tuple[int, ...]:
    """The integers in the arguments of a call such as `view(2, 3)` or `view((2, 3))`."""
    match arguments:
        case [ast.Call(ast.Attribute(_, "Size"), [ast.Tuple(items) | ast.List(items)])]:
            arguments = items
        case [ast.Tuple(items) | ast.List(items)]:
            arguments = items
    return _whole_numbers([_integer(each, "a whole number") for each in arguments], "3", MAX_NDIM)


def _integer(node: ast.expr, expected: str) -> int:
    """Evaluate an integer in code, where even a whole float is refused, as the libraries do."""
    try:
        value = evaluate(node)
    except NotANumber:
        value = None
    text = quote_text(ast.unparse(node))
    if isinstance(value, float):
        raise TensorError(f"{text} is a float, not a whole number. To divide, use //.")
    if type(value) is not int:
        raise TensorError(f"{text} is not {expected}.")
    return _whole(value, "3")


def parse_shape(text: str) -> Shape:
    shape = parse_numbers(text)
    for size in shape:
        if not 0 <= size <= MAX_SIZE:
            raise TensorError(f"A size must be from 0 to {MAX_SIZE:,}, so {size} cannot be one.")
    return shape


def parse_sides(text: str) -> tuple[int, ...]:
    """Parse the two sides of a rectangle, as in 3x3 or (3, 3), or else return ()."""
    with suppress(TensorError):
        if len(sides := parse_numbers(join_thousands(text))) == 2:
            return sides
    return ()


def parse_operand_shapes(text: str, operator: str) -> dict[str, str]:
    """Split a text such as `(2, 3) + (3,)` into the settings `a` and `b`, or else return {}."""
    match = re.fullmatch(rf"(\(.*\))\s*{re.escape(operator)}\s*(\(.*\))", normalise_text(text))
    return {"a": match[1], "b": match[2]} if match else {}


def parse_matrix(text: str) -> tuple[tuple[int, ...], ...]:
    """Parse rows of integers, written as [[1, 2], [3, 4]] or 1 2; 3 4."""
    example = "[[1, 2], [3, 4]]"
    if re.fullmatch(r"\(?\d+ ?[xX×] ?\d+\)?", normalise_text(text)):
        raise TensorError(f"{quote_text(text)} is a shape. Type the entries, as in {example}.")
    rows = parse_values(text, "a whole number", has_rows=True)
    if not (rows and all(isinstance(row, list | tuple) for row in rows)):
        rows = [rows]
    if any(isinstance(entry, list | tuple) for row in rows for entry in row):
        raise TensorError(f"A matrix has two axes, as in {example}, and that list has more.")
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        raise TensorError(f"A matrix has rows of one length, as in {example}.")
    if max(len(rows), len(rows[0])) > MAX_MATRIX_SIDE:
        raise TensorError(f"A typed matrix can have up to {MAX_MATRIX_SIDE} rows and columns.")
    matrix = tuple(tuple(_whole(entry, example) for entry in row) for row in rows)
    if any(abs(entry) > 9999 for row in matrix for entry in row):
        raise TensorError("A typed matrix holds whole numbers of up to four digits.")
    return matrix


def parse_key(text: str) -> tuple[str, tuple[KeyItem, ...]]:
    """Parse `X[0, :, 1]` into its name, or "", and its key. The name and brackets are optional."""
    source = normalise_text(text)
    if not re.match(r"[A-Za-z_]\w*\s*\[", source):
        source = f"_{source}" if source.startswith("[") else f"_[{source}]"
    node = parse_expression(source)
    if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Subscript):
        raise TensorError("Put all the axes in one pair of brackets, as in X[0, 1].")
    if not (isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)):
        raise TensorError(f"{quote_text(text)} is not an index: write something like X[0, 1].")
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return node.value.id.strip("_"), tuple(map(_key_item, items))


def _key_item(node: ast.expr) -> KeyItem:
    if isinstance(node, ast.Slice):
        parts = (node.lower, node.upper, node.step)
        return slice(*(None if part is None else _integer_or_none(part) for part in parts))
    if isinstance(node, ast.List):
        raise TensorError("A list as an index makes a copy, not a view: try it in the playground.")
    return ... if ast.unparse(node) == "..." else _integer_or_none(node)


def _integer_or_none(node: ast.expr) -> int | None:
    if ast.unparse(node) in ("None", "np.newaxis", "numpy.newaxis"):
        return None
    return _integer(node, "a whole number, a range, ... or None")


def key_text(key: tuple[KeyItem, ...]) -> str:
    """Format a key or an index as it is written between square brackets."""

    def written(item: KeyItem) -> str:
        if not isinstance(item, slice):
            return "..." if item is ... else str(item)
        parts = ("" if part is None else str(part) for part in (item.start, item.stop, item.step))
        return ":".join(parts).removesuffix(":")

    return ", ".join(map(written, key)) or "()"
