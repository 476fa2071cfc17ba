"""The `# tensor-explorer: ignore` comment."""

import pytest

from tensor_explorer.reports.traps import caveat_lines, trap_entries
from tensor_explorer.running.checks import Checks
from tensor_explorer.running.runner import run

START = "B, T, nh, hs = 2, 5, 3, 4\nx = torch.randn(B, T, nh * hs)\n"
BUG = "q = x.view(B, nh, T, hs)"


def checked(code):
    trace = run(code := code.replace("@@", "# tensor-explorer:"))
    assert trace.error is None
    Checks(trace, code).finish()
    return [trap.kind for trap in trap_entries(trace)], caveat_lines(trace)


@pytest.mark.parametrize(
    "code",
    [
        f"{BUG}  @@ ignore",
        f"{BUG}  #tensor-explorer:ignore because it is meant",
        f"{BUG}  @@ ignore[every-pair, reshape-scramble]",
        f"{BUG}  # noqa  @@ ignore[reshape-scramble]  # type: ignore",
        "q = x.view(  @@ ignore\n    B, nh, T, hs\n)",
        "q = (\n    x.view(B, nh, T, hs)\n)  @@ ignore",
        "q = x.view(\n    B, nh,  @@ ignore\n    T, hs\n)",
        f"for _ in range(300):\n    {BUG}  @@ ignore",
        "np.ones(2) / 0  @@ ignore",
        "F.kl_div(x.log_softmax(-1), x.softmax(-1))  @@ ignore[kl-div-mean]",
    ],
)
def test_a_comment_hides_the_traps_of_its_statement(code):
    assert checked(START + code) == ([], [])
    assert checked(START + code.replace("@@", "#").replace("#tensor-", "#"))[0]


@pytest.mark.parametrize(
    "code",
    [
        f"{BUG}; text = '@@ ignore'",
        f"text = 1  @@ ignore\n{BUG}",
        f"if True:  @@ ignore\n    {BUG}",
        "q = [\n    x.view(B, nh, T, hs),\n    x,  @@ ignore\n]",
    ],
)
def test_it_hides_nothing_elsewhere(code):
    assert checked(START + code) == (["reshape-scramble"], [])


@pytest.mark.parametrize(
    "comment",
    ["ignore[scramble]", "ignore[]", "ignore[reshape-scramble", "ignore(every-pair)", "ignored"],
)
def test_a_mistaken_comment_hides_nothing_and_is_pointed_out(comment):
    kinds, [caveat] = checked(f"{START}{BUG}  @@ {comment}")
    assert (kinds, caveat[:21]) == (["reshape-scramble"], "The comment on line 3")


def test_a_comment_on_a_line_of_its_own_is_pointed_out():
    kinds, [caveat] = checked(f"{START}@@ ignore\n{BUG}")
    assert kinds == ["reshape-scramble"]
    assert "at the end of the line of code" in caveat


@pytest.mark.parametrize("comments", ["# (n, m)  @@ ignore[every-pair]", "@@ ignore[a]  # n, m"])
def test_a_shape_comment_beside_it_is_still_read(comments):
    trace = run(f"x = np.ones((2, 3))  {comments.replace('@@', '# tensor-explorer:')}")
    assert [axis[0].name for axis in trace.result.axes] == ["n", "m"]


def test_it_hides_a_leak_that_the_slow_checks_find():
    code = START + (
        "scores = x @ x.mT\nmask = torch.ones(T, T).tril(1)\n"
        "y = scores.masked_fill(mask == 0, -torch.inf).softmax(-1) @ x"
    )
    assert checked(code)[0] == ["future-leak"]
    assert checked(code.replace("\n", "  @@ ignore[future-leak]\n") + "  @@ ignore") == ([], [])
