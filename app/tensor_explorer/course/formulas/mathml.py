"""Adapts the converter's MathML to what all browsers draw alike, and to places without markup."""

import re
from html import unescape
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_LINES = ("\u0332", "\u0305", "\u203e")
_SCRIPTS = {
    "^": dict(zip("0123456789+−()niT⊤′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵀᵀ′", strict=True)),
    "_": dict(zip("0123456789+−()ijkmn", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ᵢⱼₖₘₙ", strict=True)),
}
_MARKS = {"msup": "^", "msub": "_", "msubsup": "_^", "munder": "_", "munderover": "_^"}


def fixed(mathml: str) -> str:
    """Chromium draws no boxes or strokes and stretches no lines, so math.css draws them."""
    root = _parsed(mathml)
    for node in root.iter():
        if node.tag == "menclose":
            node.tag, node.attrib = "mrow", {"data-mark": node.get("notation", "")}
            node[:] = [child for child in node if "menclose" not in child.get("class", "")]
        elif node.tag in ("mover", "munder") and node[1].text in _LINES:
            node.tag, node.attrib = "mrow", {"data-mark": f"{node.tag[1:]}line"}
            del node[1]
    return ElementTree.tostring(root, "unicode", short_empty_elements=False)


def as_text(mathml: str) -> str:
    """A formula as one line of text, for a title in a menu or a tab."""
    return " ".join(re.sub("[\u2061-\u2064\ufe00\ufe01]", "", _text(_parsed(mathml))).split())


def _parsed(mathml: str) -> Element:
    """The converter uses HTML's names for some characters, which XML does not know."""
    return ElementTree.fromstring(
        re.sub(r"&(?!lt|gt|amp|quot)\w+;", lambda m: unescape(m[0]), mathml)
    )


def _text(node: Element) -> str:
    parts = [_text(child) for child in node]
    if node.tag in _MARKS:
        return parts[0] + "".join(map(_script, _MARKS[node.tag], parts[1:]))
    if node.tag == "mfrac":
        return "/".join(map(_grouped, parts))
    if node.tag == "msqrt":
        return "√" + _grouped("".join(parts))
    if node.tag == "mo" and node.text in ("=", "+", "×", "→", "∈", "<", ">", "≤", "≥", "≠"):
        return f" {node.text} "
    between = {"mtable": "; ", "mtr": " "}.get(node.tag, "")
    return (node.text or "") + between.join(parts)


def _script(mark: str, text: str) -> str:
    small, text = _SCRIPTS[mark], text.replace(" ", "")
    return (
        "".join(map(small.__getitem__, text)) if set(text) <= set(small) else mark + _grouped(text)
    )


def _grouped(text: str) -> str:
    return text if text.isalnum() else f"({text})"
