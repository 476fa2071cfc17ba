"""Formulas are rendered as they were meant, or are reported with their line."""

import re
import subprocess
import sys
from html import unescape
from pathlib import Path
from unicodedata import normalize

import pytest

from tensor_explorer.course.model import Exercise, LessonError
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.prose import ProseRenderer


def rendered(text):
    prose = ProseRenderer(Path("a.md"))
    return prose.render(prose.markdown.parse(text), [])


def shown(html):
    """The visible characters, with each formula in «» and each row of it ended by ¶."""
    html = re.sub("<math[^>]*>", "«", html).replace("</math>", "»").replace("</mtr>", "¶")
    text = normalize("NFKC", unescape(re.sub("<[^>]*>", "", html)))
    return re.sub("[\\s\u2061-\u2064\ufe00\ufe01]", "", text)


def asked(ask, vary, seed=0):
    html = ProseRenderer(Path("a.md")).render_field(ask, 1)
    return make_question(Exercise("e", "predict", 1, html, vary=vary), seed).ask


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a $x$ b", "a«x»b"),
        ("a $$x$$ b", "a«x»b"),
        ("a\n$$\nx\n- y\n=\nz\n$$\nb", "a«x−y=z»b"),
        ("a $$\nx\n$$\n\nb\n\n$$y$$", "a«x»b«y»"),
        ("$$\nx\n\ny\n$$", "«xy»"),
        ("- a\n  $$\n  x\n  + y\n  $$\n- b", "a«x+y»b"),
        ("> $$\n> x\n> $$", "«x»"),
        ("$$x$$ (2)", "«x(2)¶»"),
        (r"a \(x\) and \[y^2\]", "a«x»and«y2»"),
        ("a\n\\[\nx\n\\]", "a«x»"),
        ("```math\nx\n```", "«x»"),
        (r"$ x^2 $ and $ n $ and 2$\times$3", "«x2»and«n»and2«×»3"),
        ("$a*b*c$", "«a∗b∗c»"),
        ("### The $x$ axis", "The«x»axis"),
        ("| $a$ | $5 |\n|-|-|\n| $b \\mid c$ | $6 |", "«a»$5«b∣c»$6"),
        ("|$a$|$b$|\n|-|-|\n|$5|$6|", "«a»«b»$5$6"),
        ("\\begin{align}\na &= b \\\\\n&= c\n\\end{align}", "«a=b(1)¶=c(2)¶»"),
        (r"$$\begin{aligned} a &= b \\[4pt] &= c \\ \end{aligned}$$", "«a=b¶=c¶»"),
        (r"$$\begin{split} a &= b \end{split} \tag{3}$$", "«a=b¶(3)¶»"),
        (r"$$\begin{alignedat}{2} a &= b \end{alignedat}$$", "«a=b¶»"),
        (r"$$\begin{pmatrix*}[r] 1 & 2 \end{pmatrix*}$$", "«(12¶)»"),
        (r"$\begin{smallmatrix} 1 & 2 \\ 3 & 4 \end{smallmatrix}$", "«12¶34¶»"),
        (r"$\begin{cases} 1 & \text{if $x$ is} \end{cases}$", "«{1ifxis¶»"),
        (r"$\text{a}$ b $\text{c}$", "«a»b«c»"),
        (r"$$a \\ b \label{two}$$", "«a¶b¶»"),
        (r"$\operatorname{relu}(\boldsymbol{x}) \in \mathbb{R}$", "«relu(x)∈R»"),
        (r"$\newcommand{\R}{Q}\DeclareMathOperator{\f}{foo}$ $\f\R$", "«»«fooQ»"),
        (r"$\textcolor{#f00}{x} 5\%$", "«x5%»"),
        (r"$\frac{{a}}{{b}} x^{{2}}$", "«abx2»"),
        ("$5 and $x^2$", "$5and«x2»"),
    ],
)
def test_formulas_are_rendered(source, expected):
    assert shown(rendered(source)) == expected


@pytest.mark.parametrize(
    "source",
    [
        "$5 and $10",
        "$5-$10, or US$ 7",
        "5 $ and 10 $",
        "| price ($) | tax ($) |\n|-|-|\n| $5 | 6$ |",
        "$ 5 or $ 6",
        "$5 for `a$b`",
        r"\$x\$",
        r"X\[0\] and \[1\] and X\[i_j\]",
        "`$x$` and `$$`",
        "```text\n$$\n```",
        "    $$x$$",
    ],
)
def test_other_dollars_and_brackets_stay_text(source):
    assert "<math" not in rendered(source)


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("a\n\n$$\nx\n\n## Next\n\n$$\ny\n$$", 3, "not closed with $$"),
        ("$$\nx\n\nHere is more text.\n\n$$\ny\n$$", 1, "not closed with $$"),
        ("a\nb $$x", 2, "not closed with $$"),
        ("a\n$\\alpha b", 2, "not closed with $"),
        (r"a \(x^2", 1, r"not closed with \)"),
        (r"\begin{align} x", 1, r"not closed with \end{align}"),
        ("$$\n\\begin{alinged}\nx\n\\end{alinged}\n$$", 2, "alinged is not a known TeX env"),
        ("```math\nx\n\\alhpa\n```", 3, r"\alhpa is not a known TeX command"),
        ("`a\nb` $\\frac{1}$", 2, "cannot be read"),
        ("a\n\n## $\\foo$", 3, "not a known"),
        ("|a|\n|-|\n|b|\n|$\\foo$|", 4, "not a known"),
        ("| a | b |\n|-|-|\n| $|x|$ | c |", 3, "ends the table's cell"),
        ("| $P(a|b)$ | b |\n|-|-|", 1, "ends the table's cell"),
        (r"$\eqref{a}$", 1, "references do not work"),
        (r"$\href{javascript:x}{y}$", 1, "not a known"),
    ],
)
def test_mistakes_are_reported_with_their_line(source, line, cause):
    with pytest.raises(LessonError, match=f"^a.md:{line}: .*{re.escape(cause)}"):
        rendered(source)


def test_text_in_a_formula_is_escaped():
    assert "<b>" not in rendered(r"$\text{<b>} \operatorname{<b>}$")


def test_lines_and_boxes_are_left_to_css():
    html = rendered(r"$\overline{AB} \underline{x} \boxed{y}$")
    assert re.findall('<mrow data-mark="(.*?)"', html) == ["overline", "underline", "box"]


def test_a_formula_has_a_plain_form_for_titles():
    tokens = ProseRenderer(Path("a.md")).markdown.parse(r"## $W^\top x_i \times \frac{a+b}{2}$")
    assert tokens[1].children[0].meta["text"] == "Wᵀxᵢ × (a + b)/2"


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (r"${{n}} \times 3$", "«12×3»"),
        ("${{m}} + {{m}}^2 + {{n}}^2$", "«−3+(−3)2+122»"),
        ("${{shape}}$ is {{shape}}", "«(2,−1)»is(2,-1)"),
        (r"$\frac{{{n}}}{{n + 1}} x^{{{n}} \times {{m}}}$", "«1213x12×−3»"),
        (r"$\text{ {{n}} rows} \mathbf{{{n}}} \{{{n}}\}$", "«12rows12{12}»"),
        (r"$\frac{{a}+b}{c^{2}} \text{\{\{a\}\}}$", "«a+bc2{{a}}»"),
        ("${{'<b>' if n > 1 else ''}}$", "«<b>»"),
        ("{{ {1: 'one'}[1] }}", "one"),
    ],
)
def test_placeholders_show_their_values(ask, expected):
    assert shown(asked(ask, "n, m, shape = 12, -3, (2, -1)")) == expected


def test_a_further_question_has_its_own_values():
    html = asked("$x^{{n}}$", "n = pick(2, [10])", seed=1)
    assert "<msup><mi>x</mi><mrow><mn>10</mn></mrow></msup>" in html


def test_a_value_cannot_be_tex():
    with pytest.raises(ValueError, match="is TeX"):
        asked("${{sign}}$", r"sign = r'\times'")


def test_questions_are_posed_without_the_converter():
    code = "import sys; sys.modules['math_core'] = None; "
    code += "import tensor_explorer.course.judging.verdicts, "
    subprocess.run([sys.executable, "-c", code + "tensor_explorer.course.questions"], check=True)
