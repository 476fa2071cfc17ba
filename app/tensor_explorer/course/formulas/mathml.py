"""Adapts math-core's MathML so that all browsers draw it alike, and turns it into plain text."""

import re
from html import unescape
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_LINE_ACCENTS = ("\u0332", "\u0305", "\u203e")
_SMALL_CHARACTERS = {
    "^": dict(zip("0123456789+−()niT⊤′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵀᵀ′", strict=True)),
    "_": dict(zip("0123456789+−()ijkmn", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ᵢⱼₖₘₙ", strict=True)),
}
_SCRIPT_MARKS = {"msup": "^", "msub": "_", "msubsup": "_^", "munder": "_", "munderover": "_^"}


def adapt_to_browsers(mathml: str) -> str:
    """Mark boxes, strike-outs, over- and underlines for prose.css to draw, as Chromium cannot."""
    root = _parse(mathml)
    for node in root.iter():
        if node.tag == "menclose":
            node.tag, node.attrib = "mrow", {"data-mark": node.get("notation", "")}
            node[:] = [child for child in node if "menclose" not in child.get("class", "")]
        elif node.tag in ("mover", "munder") and node[1].text in _LINE_ACCENTS:
            node.tag, node.attrib = "mrow", {"data-mark": f"{node.tag[1:]}line"}
            del node[1]
    return ElementTree.tostring(root, "unicode", short_empty_elements=False)


def mathml_to_text(mathml: str) -> str:
    """A formula as one line of text, for a title in a menu or a tab."""
    return " ".join(re.sub("[\u2061-\u2064\ufe00\ufe01]", "", _node_text(_parse(mathml))).split())


def _parse(mathml: str) -> Element:
    """Parse MathML as XML, after replacing the HTML entities that XML does not know."""
    return ElementTree.fromstring(
        re.sub(r"&(?!lt|gt|amp|quot)\w+;", lambda m: unescape(m[0]), mathml)
    )


def _node_text(node: Element) -> str:
    parts = [_node_text(child) for child in node]
    if node.tag in _SCRIPT_MARKS:
        return parts[0] + "".join(map(_script_text, _SCRIPT_MARKS[node.tag], parts[1:]))
    if node.tag == "mfrac":
        return "/".join(map(_parenthesise, parts))
    if node.tag == "msqrt":
        return "√" + _parenthesise("".join(parts))
    if node.tag == "mo" and node.text in ("=", "+", "×", "→", "∈", "<", ">", "≤", "≥", "≠"):
        return f" {node.text} "
    between = {"mtable": "; ", "mtr": " "}.get(node.tag, "")
    return (node.text or "") + between.join(parts)


def _script_text(mark: str, text: str) -> str:
    """Write a superscript or subscript in small Unicode characters, or else after ^ or _."""
    small, text = _SMALL_CHARACTERS[mark], text.replace(" ", "")
    if set(text) <= set(small):
        return "".join(small[each] for each in text)
    return mark + _parenthesise(text)


def _parenthesise(text: str) -> str:
    return text if text.isalnum() else f"({text})"
