"""What `tensor-explorer check` prints, and on which line."""

from itertools import count

import pytest

from tensor_explorer.cli import main
from tensor_explorer.course import collisions

START = "# Title\n\n## Step\n\n```explorer slicing\n```\n\n"
"""What follows it is on line 8."""


def exercise(*fields):
    """The first field is on line 9."""
    return "\n".join([START + "```exercise", *fields, "```"])


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    def save_and_check(files, target="."):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        return main(["check", target]), capsys.readouterr().out.splitlines()

    monkeypatch.chdir(tmp_path)
    return save_and_check


NO_FLIP = "kind: repair\nask: No `flip`.\nstarter: x = 1\nsolution: x = 2\ncheck: x\nforbid: flip"
"""It takes lines 9 to 14."""
WARNINGS = [
    (exercise(NO_FLIP, "hint: It is not `x`. Use `flip`."), 15, "recommend `flip`, which"),
    (exercise(NO_FLIP, "mistake: 3 => Try `np.fliplr(x)`."), 15, "seems to recommend `flip`"),
    (exercise("ask: A", 'answer: "np.eye(2).shape"'), 10, "the quotes make the answer the text"),
    (exercise("ask: A", "setup: n = 2", "answer: 'n'"), 11, "the text 'n'"),
    (exercise("ask: A", "answer: 1", 'mistake: "1 + 1" => No.'), 11, 'the text "1 + 1"'),
    (exercise('ask: "Predict: what?"', "answer: 1"), 9, "the quotes are part of `ask`"),
    (exercise("ask: >-", "  Why?", "answer: 1"), 9, "`>-` joins no lines"),
    (exercise("ask: A", "answer: 1", "mistake:", "  - 2 => No."), 11, "starts no list"),
    (exercise("ask: A", "answer: 1", "id: a # first"), 11, "the comment is part of `id`"),
    ("---\noder: 1\n---\n" + START, 2, "did you mean `order`"),
    ("---\ndraft: true\n---\n" + START, 2, "`draft` is ignored"),
    ("---\ntitle: Other\n---\n" + START, 2, "`title` is ignored"),
    (START + "```{.python}\nunknown\n```", 8, "this code fails"),
    (START + "- A\n  ```pycon\n  >>> 1\n  ```", 9, "inside a list"),
    (START.replace("\n\n", "\n```pycon\n>>> 1\n```\n", 1), 2, "above the first"),
    (START + "## Next {#step .wide}", 8, "may lead to another step"),
]


@pytest.mark.parametrize(("text", "line", "cause"), WARNINGS, ids=[each[2] for each in WARNINGS])
def test_a_warning_does_not_fail(check, text, line, cause):
    status, [warning, verdict] = check({"a.md": text})
    assert (status, verdict) == (0, "a.md: ok")
    assert warning.startswith(f"a.md:{line}: warning: ")
    assert cause in warning


@pytest.mark.parametrize(
    "text",
    [
        exercise('ask: "A" or "B"?', 'answer: "float32"', "hint:", "  - One", "  - Two"),
        START
        + "```pycon\n>>> 1 / 0\nTraceback (most recent call last):\nZeroDivisionError: no\n```",
        exercise("vary: n = pick(2, range(9))", "ask: {{n}}?", "answer: {{n}}"),
        exercise(NO_FLIP, "hint: Flip `x`. Don't call `x.flip(0)`.", "why: That is `flip`."),
    ],
)
def test_what_is_meant_gets_no_warning(check, text):
    assert check({"a.md": text}) == (0, ["a.md: ok"])


REPAIR = ("kind: repair", "ask: A")
ERRORS = [
    ("---\nlang: en_US\n---\n" + START, 2, "must be a language tag"),
    ("---\na: 1\ntitle: Rows: a look\n---\n" + START, 3, "not valid YAML"),
    ('---\ntitle: "Rows\na: 1\nb: 2\n---\n' + START, 2, "put quotes around"),
    ("---\norder: 1\norder: 2\n---\n" + START, 3, "given twice"),
    ("---\ncourse: [A]\n---\n" + START, 2, "must be text"),
    ("---\n- a\n---\n" + START, 2, "`name: value` lines"),
    ("---\norder: 1\n" + START, 1, "is not closed"),
    (START.replace("slicing", "slicing\nshape: (2, 3)\nexpression: X[7]"), 7, "7"),
    (exercise("ask: A", "kind: guess"), 10, "no kind `guess`"),
    (exercise("ask: A", "answer:"), 10, "needs `answer:`"),
    (exercise("answer: 1", "ask:", "  One", "  ![A](no.png)"), 12, "no.png is missing"),
    (exercise("ask: A", "answer: unknown"), 10, "the answer fails"),
    (exercise("ask: A", "setup: x = unknown", "answer: x"), 10, "the setup fails"),
    (exercise("ask: A", "answer: 1", "vary: n = unknown"), 11, "`vary` fails"),
    (exercise("ask: A", "answer: 1", "hint: {{m}}"), 11, "a placeholder fails"),
    (exercise("ask: A", "answer: 1", "mistake: 2 => A", "mistake: 1 => B"), 12, "right answer"),
    (exercise("ask: A", "answer: 1", "why: [A](<set: shape=no>)"), 11, "no"),
    (exercise("ask: A", "answer: 1", "explorer: none"), 11, "no explorer"),
    (exercise("ask: A", "answer: 1", "settings:", "  shape: (2,)", "  nope: 1"), 13, "nope"),
    (exercise("kind: click", "ask: A", "answer: (0, 0)", "block: no"), 12, "no block"),
    (exercise(*REPAIR, "starter: x = 1", "solution: x = 1", "check: x"), 11, "already passes"),
    (exercise(*REPAIR, "starter: x = 1", "solution: x = y", "check: x"), 12, "solution fails"),
    (exercise(*REPAIR, "starter: x = 1", "solution: x = 2", "check: y"), 13, "NameError"),
    (
        exercise("ask: A", "answer: {{n}}", "vary: import random; n = random.randrange(3)"),
        11,
        "draw values with `pick`",
    ),
]


@pytest.mark.parametrize(("text", "line", "cause"), ERRORS, ids=[each[2] for each in ERRORS])
def test_an_error_gives_the_fields_own_line(check, text, line, cause):
    status, [error] = check({"a.md": text})
    assert status == 1
    assert error.startswith(f"a.md:{line}: ")
    assert cause in error


RARE = "vary:\n  a = pick(1, range(12))\n  b = pick(30, range(a, 14))"
"""One of its 102 questions, which no early seed poses, has 3 and 13. It takes lines 9 to 11."""
COLLISIONS = [
    (
        exercise("ask: A", "answer: 1", "mistake: 2 => A", "mistake: 4 / 2 => B"),
        "12: warning: this mistake and the one on line 11 both give 2, so the advice cannot",
    ),
    (
        exercise(RARE, "ask: A", "answer: -1", "mistake: 39 => A", "mistake: {{a * b}} => B"),
        "15: warning: this mistake and the one on line 14 both give 39 where `pick` gives 3, 13,",
    ),
    (
        exercise(RARE, "ask: A", "answer: ({{a}}, {{b}})", "mistake: (3, 13) => A"),
        "14: warning: this mistake and the right answer both give (3, 13) where `pick` gives 3, 13",
    ),
    (
        exercise(RARE, "kind: choice", "ask: A", "right: {{a * b}}", "wrong: 39 => A"),
        "15: warning: this option reads the same as the one on line 14 where `pick` gives 3, 13",
    ),
    (
        exercise(*REPAIR, "starter: x = 1", "solution: x = 2", "check: x", "mistake: x => A"),
        "14: warning: this mistake and the right answer both give one value",
    ),
    (
        exercise(RARE, "ask: A", "answer: 1 / {{39 - a * b}}", "mistake: 5 => A"),
        "9: warning: a further question fails where `pick` gives 3, 13: ",
    ),
    (
        exercise("vary: n = pick(1, range(9999))", "ask: A", "answer: 1", "mistake: 2 => A"),
        "9: warning: there are too many questions to try them all, so 500 were tried",
    ),
    (
        exercise(
            "vary:\n  n = 0\n  while not n: n = pick(1, range(3))",
            "ask: A\nanswer: 1\nmistake: 2 => A",
        ),
        "9: warning: there are too many questions",
    ),
]


@pytest.mark.parametrize(("text", "said"), COLLISIONS, ids=[each[1][:60] for each in COLLISIONS])
def test_answers_with_one_value_are_found_in_any_question(check, text, said):
    status, [warning, verdict] = check({"a.md": text})
    assert (status, verdict) == (0, "a.md: ok")
    assert warning.startswith(f"a.md:{said}")


@pytest.mark.parametrize(
    "fields",
    [
        ("answer: 1", "mistake: 2 => Same.", "mistake: 2 => Same."),
        ("answer: {{n}}", "mistake: {{n * n if n > 1 else None}} => A", "mistake: None => B"),
        ("answer: {{n}} > 1", "mistake: False => A"),
        ("kind: outcome", "setup: x = np.ones(2)", "answer: x[{{n}}, None]", "mistake: view => A"),
    ],
)
def test_a_mistake_that_misleads_nobody_gets_no_warning(check, fields):
    text = exercise("vary: n = pick(2, range(3))", "ask: A", *fields)
    assert check({"a.md": text}) == (0, ["a.md: ok"])


def test_slow_questions_are_cut_short_and_told(check, monkeypatch):
    monkeypatch.setattr(collisions, "process_time", count(0, collisions.SECONDS / 3).__next__)
    _, [warning, _] = check({"a.md": exercise(RARE, "ask: A", "answer: 1", "mistake: 2 => A")})
    assert warning.endswith("so 3 were tried")


def test_documents_that_are_left_out_are_named(check):
    others = ["b.qmd", "week/c.md", "week/README.md", "_drafts/d.md", ".git/e.md", "LICENSE.md"]
    assert check({"a.md": START} | dict.fromkeys(others, "Words.")) == (
        0,
        [
            "b.qmd:1: warning: this file is not published, because only .md files are lessons",
            "week/c.md:1: warning: this file is not published, because it is in a sub-folder",
            "a.md: ok",
        ],
    )


def test_a_change_of_order_is_told_until_the_author_chooses(check):
    _, lines = check({"2.md": START, "10.md": START})
    assert lines[1].startswith("2.md:1: warning: this lesson comes before 10.md")
    assert check({"2.md": "---\norder: 1\n---\n" + START}) == (0, ["10.md: ok", "2.md: ok"])


def test_a_change_of_address_is_told(check):
    status, lines = check({"काल.md": START, "कील.md": START})
    assert status == 0
    assert "rename it क-ल.md" in lines[0]


def test_one_file_is_checked_with_its_links_and_without_its_neighbours(check):
    files = {"a.md": START + "[B](b.md#step)", "b.md": START, "c.md": "Broken."}
    assert check(files, "a.md") == (0, ["a.md: ok"])
    missing = ["a.md:8: b has no step `stop`: use step"]
    assert check({"a.md": START + "[B](b.md#stop)"}, "a.md") == (1, missing)


def test_one_file_that_is_no_lesson_is_checked_and_told_so(check):
    status, [warning, _] = check({"a.qmd": START}, "a.qmd")
    assert status == 0
    assert "is not published" in warning
