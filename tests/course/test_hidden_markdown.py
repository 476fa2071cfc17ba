"""What an author hid in another tool's Markdown is folded, left out or refused, and never shown."""

import re
from html import unescape
from pathlib import Path

import pytest

from tensor_explorer.cli import main
from tensor_explorer.course.identity import identities
from tensor_explorer.course.model import Code, LessonError
from tensor_explorer.course.reading.reader import read_lesson

FIXTURE = Path(__file__).parents[1] / "fixtures/lesson-with-boxes.md"
START = "# Title\n\n## Step\n\n```explorer slicing\n```\n\n"
"""What follows it is on line 8."""
EXERCISE = "```exercise\nask: Why?\nanswer: 1\n```"


@pytest.fixture(params=["\n", " \r\n"], ids=["tidy", "untidy"])
def read(tmp_path, request):
    def save_and_read(text, start=START):
        (tmp_path / "a.md").write_bytes((start + text).replace("\n", request.param).encode())
        return read_lesson(tmp_path / "a.md")

    return save_and_read


def outline(html):
    """The words, with a plain box as (…), a closed one as […] and an open one as [+…]."""
    html = re.sub(r'<div class="math.*?</div>', "formula", html, flags=re.S)
    for tag, sign in [
        (r"<details[^>]* open[^>]*>", "[+"),
        (r"<details[^>]*>", "["),
        (r"</details>", "]"),
        (r"<div[^>]*>", "("),
        (r"</div>", ")"),
        (r'<(?:p|summary) class="title">(.*?)</(?:p|summary)>', r"\1: "),
        (r"<sup[^>]*>", "^"),
        (r'<li value="(\d+)">', r"note \1: "),
        (r"<[^>]*>", ""),
    ]:
        html = re.sub(tag, sign, html)
    return re.sub(r"(?<=[(\[+]) | (?=[)\]])", "", " ".join(unescape(html).split()))


def shown(step):
    parts = (getattr(p, "html", None) or f" «{getattr(p, 'source', p.id)}» " for p in step.parts)
    return outline("".join(parts))


BOXES = [
    # MkDocs
    ("??? success\n    a", "[Success: a]"),
    ('??? tip "A *title*"\n\n    a\n\n\n\n    b', "[A title: a b]"),
    ('??? "Title"\n\ta', "[Title: a]"),
    ("??? 💡 **Hint**\n    a", "[💡 Hint: a]"),
    ("???+ note\n    a", "[+Note: a]"),
    ('!!! warning ""\n    a', "(a)"),
    ("!!! Careful now\n    a", "(Careful now: a)"),
    ("!!! note\n    a\n    ??? hint\n        b\n\n    c", "(Note: a [Hint: b] c)"),
    ("1. a\n\n    ??? hint\n        b", "a [Hint: b]"),
    ("??? note\n    ```python\n    x = 1\n\n\n    y = 2\n    ```", "[Note: «x = 1 y = 2»]"),
    ("??? note\n    ```output\n    1\n    ```", "[Note: 1]"),
    ("??? note\n    - a\n      ```python\n      1\n      ```", "[Note: a1]"),
    ("??? note\n    $$\n    x % y\n    $$", "[Note: formula]"),
    # Obsidian and GitHub
    ("> [!tip]-\n> a", "[Tip: a]"),
    ("> [!faq]- Why?\n>\n> a\nb", "[Why?: a b]"),
    ("> [!tip]- Why?\na", "[Why?: a]"),
    ("> [!my tip]-\n> a", "[My tip: a]"),
    ("> [!tip]+\n> a", "[+Tip: a]"),
    ("> [!NOTE]\n> a\n> > [!answer|wide]-\n> > b", "(Note: a [Answer: b])"),
    ("> [!tip]-\n> ```python\n> 1\n> ```", "[Tip: «1»]"),
    # MyST
    ("```{dropdown} Title\na\n```", "[Title: a]"),
    ("```{dropdown}\n:open:\na\n```", "[+Details: a]"),
    ("```{admonition} Title\n:class: tip, dropdown\n\na\n```", "[Title: a]"),
    ("```{note}\n---\nclass:\n  - dropdown\n---\na\n```", "[Note: a]"),
    (":::{note}\n:class: dropdown toggle-shown\na\n:::", "[+Note: a]"),
    (":::{tip} Title\n:open: false\na\n:::", "[Title: a]"),
    ("```{note} `x`\n\n  :class: tip\n    dropdown\n  a\n```", "[x: a]"),
    (":::{tip .dropdown}\na\n:::", "[Tip: a]"),
    ("```{note}\n:collapsible: closed\na\n```", "[Note: a]"),
    ("~~~{toggle}\n### a\n~~~", "[Details: a]"),
    ("````{solution} label\n```python\n1\n```\n```\nb\n```\n````", "[Solution: «1» b]"),
    ("````{hint}\n```{toggle}\na\n```\nb\n````", "(Hint: [Details: a] b)"),
    ("```{note} The hidden layer\n:name: hidden-layer\na\n```", "(The hidden layer: a)"),
    # Quarto, Pandoc, the Carpentries, Docusaurus and VitePress
    ('::: {.callout-tip collapse="true"}\n## Title {#a}\na\n:::', "[Title: a]"),
    ('::: {.callout-tip title="A b" collapse=false}\na\n:::', "[+A b: a]"),
    ("::: {.callout-note}\n- a\n:::", "(Note: a)"),
    ("::: solution\n::: {.callout-note}\na\n:::\nb\n:::", "[Solution: (Note: a) b]"),
    ("::: solution\n```text\n:::\n```\nb\n:::", "[Solution: ::: b]"),
    (":::::: challenge ::::\na\n:::::::: hint\nb\n::::\n:::", "(Challenge: a [Hint: b])"),
    (":::tip[Title]\na\n:::", "(Title: a)"),
    ("::: details Title {open}\na\n:::", "[+Title: a]"),
    # HTML
    ("<details>\n<summary>Title</summary>\n\na\n\n</details>", "[Title: a]"),
    ("<details><summary><b>Title</b></summary>a</details> b", "[Title: a] b"),
    ('b <DETAILS markdown="1">a</DETAILS>', "b [Details: a]"),
    ("<details open>\n\n  <summary>\n  A\n  b\n  </summary>\n  a\n</details>", "[+A b: a]"),
    ("<details>\n    <summary>A</summary>\n    *a*\n    </details>", "[A: a]"),
    ("<details>\n\n- a</details>", "[Details: a]"),
    ("- <details><summary>A</summary>a</details>\n- b", "[A: a] b"),
    ("> <details>\n> <summary>A</summary>\n> a\n> </details>", "[A: a]"),
    ("<details>a<details>b</details></details>", "[Details: a [Details: b]]"),
    ("<details>\n\n```html\n</details>\n```\n</details>", "[Details: </details>]"),
]


@pytest.mark.parametrize(("text", "expected"), BOXES)
def test_a_box_holds_its_contents_and_no_more(read, text, expected):
    [step] = read(f"Before\n{text}\n\nAfter").steps
    assert shown(step) == f"Before {expected} After"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a %% note %% c %%d%%", "a c"),
        ("a\n%%\n## B\n\n```python\n%%time\n# %%\n```\n%%\nc", "a c"),
        ("a %%time to ask%% b", "a b"),
        ("It is 5%% not 6 %%.", "It is 5."),
        ("%% $5 %% and $6", "and $6"),
        ("Use %%tensors. %% b %%", "Use %%tensors."),
        ("% a\n%B: c", ""),
        ("a.\n% b\nc", "a. c"),
        ("- a\n  % B\n- c", "a c"),
        ("%%%%%%\n% <!-- a\n%%%%%%\nb", "b"),
        ("!!! note\n    % a\n    b <!-- c -->", "(Note: b)"),
        ("```{note}\n% a\nb\n```", "(Note: b)"),
        ("a\n[//]: # (b (c))\nd", "a d"),
        ('[comment]: <> (a\nb)\n[_]: # "c"', ""),
        ("a\n[//]: # b c\nd\n\n[//]: #(e) f\n\ng (h)", "a d g (h)"),
        ("a {# b\n\n{{ c }} #} d {#e#}", "a d"),
        ("a {%- comment -%}\n\nb\n{% endcomment %} c {% # d %}", "a c"),
        ("a {::comment}b{:/comment} {/* c */} {{/* d */}} {>> e <<}", "a"),
    ],
)
def test_a_comment_is_left_out(read, text, expected):
    [step] = read(text).steps
    assert shown(step) == expected


@pytest.mark.parametrize(
    "text",
    [
        "50% of the rows, and 20 % of the columns",
        "Start a cell with %%tensors, or with %%time.",
        "%%tensors draws a cell.",
        "%timeit measures it.",
        "Write 100%% for a percent sign.",
        "The shape is {batch, hidden}, or {hidden}, with {self.hidden} and {hidden=64}.",
        "If n <hidden and m > 2, take ||x|| and x^[i, j].",
        '<img alt="the hidden layer" aria-hidden="true">',
        "X[^1] has no note!!! Or has it???",
        "{% raw %}",
        "In R, 7 %% 2 is 1.",
        "Input is <batch hidden> and the output <batch classes>.",
        "Tokens such as <summary>, <details>, <template> and <pad> are special.",
        "See [details] for more",
        "A pixel {color=white} has 255.",
    ],
)
def test_ordinary_text_stays(read, text):
    lesson = read(text)
    assert (shown(lesson.steps[0]), lesson.warnings) == (text, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`a %% b` and `c %% d`, `<details>`, `{# e #}`", "a %% b and c %% d, <details>, {# e #}"),
        ("```text\n% a\n%% b\n??? c\n<p hidden>\n```", "% a %% b ??? c <p hidden>"),
        ("```python\n%%time\nx = self.hidden % 2\n```", "«%%time x = self.hidden % 2»"),
        ("```{code-cell}\n:tags: [hide-output]\n1\n```", "«1»"),
        ("- %: a\n- % B\n\n1. % (c)", "%: a % B % (c)"),
        ("50\n\\% of \\%\\% \\<details>", "50 % of %% <details>"),
        ("$$\nx %% a\n% b\n$$", "formula"),
        ("$x %% a\n% b\n= y$", "x=y"),
    ],
)
def test_code_formulas_and_escapes_hide_nothing(read, text, expected):
    assert shown(read(text).steps[0]) == expected


HIDES = "may hide text in another tool"
REFUSED = [
    ("::: {.content-hidden}\na\n:::", 8, HIDES),
    ('::: {.content-visible when-profile="teacher"}\na\n:::', 8, HIDES),
    ("::: {.callout-note .content-hidden}\na\n:::", 8, HIDES),
    ('::: {style="display: none"}\na\n:::', 8, HIDES),
    ("::: {hidden}\na\n:::", 8, HIDES),
    ("::: {#a hidden}\na\n:::", 8, HIDES),
    ("::: notes\na\n:::", 8, HIDES),
    ("::: {.panel-tabset}\na\n:::", 8, HIDES),
    ("::: teacher-notes\na\n:::", 8, HIDES),
    ("```{solution-start} label\n```", 8, HIDES),
    ("```{margin}\n% a\nb\n```", 9, HIDES),
    ("```{eval-rst}\n.. toggle::\n\n   a\n```", 9, HIDES),
    ('<font color="white">a</font>', 8, HIDES),
    ("```{only} teacher\na\n```", 8, HIDES),
    ("```{solution} label\n:hidden:\na\n```", 8, HIDES),
    ("```{note}\n:class: hidden\na\n```", 8, HIDES),
    ("```{=html}\n<p hidden>a</p>\n```", 9, HIDES),
    ("```{code-cell}\n:tags: [remove-cell]\n1\n```", 9, HIDES),
    ("```{code-cell}\n---\ntags:\n  - hide-input\n---\n1\n```", 11, HIDES),
    ("```{code-block} text\n:class: toggle\n1\n```", 9, HIDES),
    ("```{python}\n#| label: a\n#| echo: false\n1\n```", 10, HIDES),
    ("```python\n#| code-fold: true\n1\n```", 9, HIDES),
    ("```{r, include=FALSE}\n1\n```", 8, HIDES),
    ('```python tags=["remove-input"]\n1\n```', 8, HIDES),
    ("```{.python .hidden}\n1\n```", 8, HIDES),
    ("```python\nx = 1\n### BEGIN SOLUTION\n```", 10, HIDES),
    ("```python\n#hide\n1\n```", 9, HIDES),
    ("```ad-note\ncollapse: true\na\n```", 8, HIDES),
    ('<!-- #region tags=["remove-cell"] -->\na', 8, HIDES),
    ("<!-- BEGIN SOLUTION -->\na", 8, HIDES),
    ("a\n<!--\n-->\n<div hidden>\nb</div>", 11, HIDES),
    ('a <span style="display:none">b</span>', 8, HIDES),
    ('<p class="x spoiler">b</p>', 8, HIDES),
    ("<article hidden>b</article>", 8, HIDES),
    ('::: {.column when-profile="teacher"}\nb\n:::', 8, HIDES),
    ('```python\n# %% tags=["remove-cell"]\n1\n```', 9, HIDES),
    ("> ## Solution\n> b\n{: .solution}", 10, HIDES),
    ("???+\n    b", 8, HIDES),
    ("<template>b</template>", 8, HIDES),
    ("<details hidden>b</details>", 8, HIDES),
    ("| a |\n|---|\n| <details>b</details> |", 10, HIDES),
    ("[b]{.content-hidden}", 8, HIDES),
    ("b\n{: .hidden}", 9, HIDES),
    ('## Answer {visibility="hidden"}', 8, HIDES),
    ("{% if teacher %}b{% endif %}", 8, HIDES),
    ("{{< details >}}b{{< /details >}}", 8, HIDES),
    ("/// details | Title\nb\n///", 8, HIDES),
    ('=== "Solution"\n\n    b', 8, HIDES),
    (">! b", 8, HIDES),
    ("[spoiler]b[/spoiler]", 8, HIDES),
    ("a\n\n???\nb", 10, HIDES),
    ("???success\n    b", 8, HIDES),
    ("> a\n> [!tip]-\n> b", 9, HIDES),
    (EXERCISE.replace("Why?", "Why? <p hidden>b</p>"), 9, HIDES),
    ("??? success\n  b", 8, "indent what this box hides"),
    ("???   success\n\n      a\n\n    b", 8, "indent what this box hides"),
    ("> [!tip]-\n\nb", 8, "start each line that this box hides"),
    ("a\n\n::: solution\nb", 10, "not closed with :::"),
    ("```{dropdown}\nb", 8, "not closed with ```"),
    ("a\n<details>\nb", 9, "not closed with </details>"),
    ("- ::: solution\n  a\n\nb\n:::", 8, "in the list or quotation"),
    ("a %% note", 8, "not closed with %%"),
    ("%% a\nb\n%% c", 8, "not closed with %%"),
    ("{% comment %} b", 8, "not closed with {% endcomment %}"),
    ("About 50\n% of them", 9, "may be a comment or part of the text"),
    ("% of the pixels that are red is our measure.", 8, "may be a comment or part of the text"),
    ("% Error = 100 × (a − b) / b", 8, "may be a comment or part of the text"),
    ("Sign | Name\n-|-\n% | Remainder", 10, "may be a comment or part of the text"),
    ("In R, a %% b is the remainder and 7 %% 2 is 1.", 8, "or be an operator"),
    ("% | a\n-|-\n1|2", 8, "may be a comment or part of the text"),
    ('::: {.callout-tip\ncollapse="true"}\nb\n:::', 8, "on one line"),
    ("%d is a number", 8, "may be a comment or part of the text"),
    (f"<details>\n\n{EXERCISE}\n</details>", 10, "cannot be inside a folded box"),
    ("::: solution\n## A\n## B\n```explorer views\n```\n:::", 11, "cannot be inside a folded box"),
    ("<details><summary>\nA</summary>a</details>\n![b](b.png)", 10, "b.png is missing"),
    ("> [!tip] A\n> $\\foo$", 9, "not a known TeX command"),
    ("a[^1]\n\n[^1]: b\n    [c](c.md)", 11, "c.md, which is missing"),
]


@pytest.mark.parametrize(("text", "line", "cause"), REFUSED)
def test_the_rest_is_refused_by_file_and_line(read, text, line, cause):
    with pytest.raises(LessonError, match=rf"a\.md:{line}: .*{re.escape(cause)}"):
        read(text)


def test_front_matter_that_hides_every_cell_is_refused(read):
    start = "---\nexecute:\n  echo: false\n---\n" + START
    assert shown(read("```python\n1\n```", start).steps[0]) == "«1»"
    with pytest.raises(LessonError, match=r"a\.md:3: `echo: false`"):
        read("```{python}\n1\n```", start)


@pytest.mark.parametrize(
    ("text", "expected", "line", "cause"),
    [
        ("::: {.columns}\na\n:::", "::: {.columns} a :::", 8, "starts no box"),
        ("::: important-box\na\n:::", "::: important-box a :::", 8, "starts no box"),
        ("```{eval-rst}\n# a\n```", "# a", 8, "shown as fixed-width text"),
        ("a\n\n% Correct so far", "a", 10, "left out as a comment"),
        ("So count %% size and all %% step", "So count step", 8, "left out as a comment"),
        ("<details>\n\n## A\n</details>", "[Details: A]", 10, "starts no step"),
        ("[^a]: b\n\nc", "c", 8, "nothing cites [^a]"),
    ],
)
def test_what_may_surprise_gets_a_warning(read, text, expected, line, cause):
    lesson = read(text)
    [step], [warning] = lesson.steps, lesson.warnings
    assert (shown(step), warning.line) == (expected, line)
    assert cause in warning.cause


def test_a_footnote_is_on_each_step_that_cites_it(read):
    notes = "[^a]: A [link](#step).[^b]\n[^b]: $x$"
    lesson = read(f"a[^a] b[^a]\n## Two\nc[^b]^[In $y$ place]\n## Three[^a]\n\n{notes}")
    assert [(step.id, step.title, shown(step)) for step in lesson.steps] == [
        ("step", "Step", "a^1 b^1 note 1: A link.^2 note 2: x"),
        ("two", "Two", "c^2^3 note 2: x note 3: In y place"),
        ("three-a", "Three¹", "note 1: A link.^2 note 2: x"),
    ]


def test_a_footnote_is_hidden_with_the_text_that_cites_it(read):
    exercise = EXERCISE.replace("answer", "hint: c[^c]\nanswer")
    lesson = read(f"a[^a]\n??? tip\n    b[^b]\n\n{exercise}\n[^a]: A\n[^b]: B\n[^c]: C")
    assert shown(lesson.steps[0]) == "a^1 note 1: A [Tip: b^2 note 2: B] «step-1»"
    assert (outline(lesson.exercises[0].hint), lesson.warnings) == ("c^1 note 1: C", [])


def test_an_option_may_be_a_sign(read):
    fields = "kind: choice\nask: Which?\nright: %\nwrong: ??? => No.\nwrong: ::: => % is it."
    [exercise] = read(f"```exercise\n{fields}\n```").exercises
    assert exercise.options == [("%", ""), ("???", "<p>No.</p>\n"), (":::", "<p>% is it.</p>\n")]


def test_a_plain_box_around_an_exercise_changes_no_fingerprint(read):
    assert identities(read(f"::: {{.callout-tip}}\n{EXERCISE}\n:::")) == identities(read(EXERCISE))


def test_the_fixture_keeps_its_meaning(capsys):
    assert (main(["check", str(FIXTURE)]), capsys.readouterr().out) == (0, f"{FIXTURE}: ok\n")
    lesson = read_lesson(FIXTURE)
    assert "SECRET" not in repr(lesson)
    assert [step.id for step in lesson.steps] == ["row", "code", "others"]
    assert [each.id for each in lesson.exercises] == ["row-shape", "rows"]
    step = lesson.steps[1]
    assert step.setup.settings == {"code": "print(np.eye(2)[0])"}
    assert [(part.id, part.output) for part in step.parts if isinstance(part, Code)] == [
        ("code-cell1", "FOLDED [0. 1.]"),
        ("code-1", None),
    ]
