"""The lessons after the first, each from its first step to its last."""

import re

import pytest
from playwright.sync_api import expect


def shows(learner, *texts):
    for text in texts:
        expect(learner.readout).to_contain_text(text)


def turn(learner, *steps):
    """Press Next once for each step, and end on the last."""
    for _ in steps:
        learner.page.locator("[data-turn='1']").click()
    expect(learner.step).to_have_attribute("data-id", steps[-1])
    learner.settle()


def solve(learner, name, right, wrong=None, advice=None):
    if wrong:
        expect(learner.answer(name, wrong)).to_contain_text(advice)
    expect(learner.answer(name, right)).to_contain_text("Correct.")


def click(learner, name, text, nth, feedback):
    learner.click_cell(text, nth)
    expect(learner.exercise(name).locator(".feedback")).to_contain_text(feedback)


def code_of(learner, name):
    lines = learner.exercise(name).locator(".cm-line")
    expect(lines.first).to_be_visible()
    return "\n".join(lines.all_text_contents())


def repair(learner, name, bug, fix, advice):
    """Hand in the starter as it is, and then with `bug` replaced."""
    starter, exercise = code_of(learner, name), learner.exercise(name)
    assert bug in starter
    learner.press("Check", exercise)
    expect(exercise.locator(".feedback")).to_contain_text(advice)
    solve(learner, name, starter.replace(bug, fix))


def another(learner, name):
    """Ask for a further question, and return the numbers in it."""
    exercise = learner.exercise(name)
    before = exercise.inner_text()
    learner.press("Another one", exercise)
    expect(exercise.locator(".feedback")).to_be_empty()
    assert exercise.inner_text() != before
    return [int(number) for number in re.findall(r"\d+", exercise.locator(".ask").inner_text())]


def finished(learner, title):
    entry = learner.page.locator(".menu li", has_text=title)
    expect(entry.locator("small")).to_have_text(re.compile(r"^(\d+) of \1 solved$"))
    expect(learner.page.locator(".onward")).to_be_visible()


@pytest.mark.sweep
def test_shapes(learner):
    learner.go("lesson/shapes.html")
    shows(learner.press("(2, 3, 3)", learner.step), "order 3, size 2 × 3 × 3 = 18")
    turn(learner, "edges")
    solve(learner, "empty", "0", "3", "there are no rows")
    turn(learner, "axes")
    learner.type("Names", "arm, joint, time")
    shows(learner.press("− joint"), "Shape (2, 4)", "arm 0, time 0")
    turn(learner, "meaning")
    solve(learner, "dot-product", "23")
    turn(learner, "rank")
    solve(learner, "rank", "1", "2", "That is its order")
    learner.type("Matrix", "1 2 3; 2 4 6; 0 0 1")
    shows(learner, "Order 2, matrix rank 2")
    turn(learner, "physics", "size-one")
    solve(learner, "squeeze", "(2, 3)")
    turn(learner, "sum")
    shows(learner.click_cell(7), "total[2] = 2 + 5 = 7")
    solve(learner, "sum-shape", "2, 4", "2, 1, 4", "keepdims")
    turn(learner, "bytes")
    solve(learner, "batch-bytes", "4816896 * 4")
    turn(learner, "matmul")
    shows(learner.click_cell(113), "4×3 + 5×7 + 6×11")
    turn(learner, "practice-product")
    click(learner, "product-cell", "?", 6, "You swapped the two")
    click(learner, "product-cell", "?", 9, "Correct.")
    solve(learner, "product-shape", "(32, 10)")
    turn(learner, "practice-sum")
    repair(learner, "column-of-totals", "sum(0)", "sum(-1)[:, None]", "should have shape (3, 1)")
    finished(learner, "Shapes")


@pytest.mark.sweep
def test_strides(learner):
    learner.go("lesson/strides.html#fresh")
    solve(learner, "fresh-strides", "(10, 5, 1)", "(1, 3, 6)", "first axis the fastest")
    turn(learner, "position")
    click(learner, "find-the-cell", "?", 0, "in another grid")
    click(learner, "find-the-cell", 13, 0, "multiplied by the sizes")
    click(learner, "find-the-cell", 18, 0, "Correct.")
    turn(learner, "permute")
    solve(learner, "permuted-strides", "1 12 4", "6 3 1", "new tensor of that shape")
    shows(learner.press("the permuted tensor"), "T[3, 1, 2] = 23")
    turn(learner, "contiguous")
    shows(learner, "T[3, 1, 2] = 23", "Not contiguous")
    shows(learner.press("Next element"), "T[0, 0, 0] = 0")
    turn(learner, "slices")
    solve(learner, "slice-offset", "5")
    turn(learner, "zero-and-negative")
    shows(learner.press("starts at 0"), "would read position -3")
    turn(learner, "overlap")
    solve(learner, "diagonal", "5")
    turn(learner, "size-one")
    solve(learner, "size-one", "yes", "no", "multiplied by 0")
    turn(learner, "channels-last", "practice-layout")
    click(learner, "strided-cell", 10, 0, "left out the storage offset")
    down, across, offset, row, column = another(learner, "strided-cell")
    click(learner, "strided-cell", offset + row * down + column * across, 0, "Correct.")
    turn(learner, "practice-code")
    by_hand = "return [strides[axis] for axis in order]"
    repair(learner, "permuted-stride", "return strides", by_hand, "should give [1, 12, 4]")
    asking = "def permuted_stride(s, o): return list(torch.zeros(s).permute(*o).stride())"
    solve(learner, "permuted-stride", asking, "def permuted_stride(s): pass", "raises TypeError")
    finished(learner, "Strides")


@pytest.mark.sweep
def test_views(learner):
    learner.go("lesson/views.html")
    solve(learner, "shared-write", "-1", "1", "hold for a copy")
    shows(learner.press("t[0, 0] = -1"), "also a[0, 0] = -1")
    turn(learner, "no-view")
    solve(learner, "view-of-transpose", "error", "copy", "never copies")
    shows(learner.press("b = a.view(4, 1)"), "cannot merge")
    turn(learner, "copies")
    learner.click_cell(3).type("Set t[1, 0] to", "7")
    shows(learner, "t[1, 0] = 7", "copy a[1, 0] = 3")
    turn(learner, "contiguous", "indexing")
    expect(learner.readout).not_to_contain_text("sliced")
    shows(learner.press("Run"), "also at sliced[0] = -1")
    expect(learner.step.locator(".output")).to_contain_text("tensor([-1,  2])\ntensor([1, 2])")
    turn(learner, "permute")
    solve(learner, "channels-first", "2, 0, 1", "2, 1, 0", "would be swapped")
    turn(learner, "myth")
    solve(learner, "split", "view", "error", "only splits")
    turn(learner, "merge", "explore")
    solve(learner, "merge", "copy")
    learner.type("b =", "a.reshape(3, 2, 2)")
    shows(learner, "b is a view of t")
    turn(learner, "practice-outcomes")
    solve(learner, "classify", "copy", "view", "Not this time")
    turn(learner, "practice-write")
    click(learner, "who-changes", 2, 1, "where a reshape would have it")
    click(learner, "who-changes", 3, 1, "Correct.")
    turn(learner, "practice-repair")
    repair(learner, "keep-the-original", "t.reshape(4)", "t.flatten() + 0", "still shares")
    finished(learner, "Views and copies")


@pytest.mark.sweep
def test_broadcasting(learner):
    learner.go("lesson/broadcasting.html")
    shows(learner.click_cell(30, nth=1), "C[1, 2] = 36", "A[1, 2] + B[2] = 6 + 30")
    turn(learner, "rule")
    solve(learner, "clash", "no", "yes", "line up from the right")
    shows(learner.press("(2, 3) + (2,)"), "do not broadcast")
    turn(learner, "both")
    solve(learner, "outer-shape", "3x3")
    turn(learner, "vectors", "zero-stride", "videos")
    solve(learner, "video-bytes", "4 bytes", "1", "more than one byte")
    shows(learner.press("See it"), "4 bytes as a view", "895.8 GB")
    turn(learner, "in-place")
    shows(learner, "cannot grow")
    turn(learner, "square")
    solve(learner, "square", "16", "4", "one to one")
    turn(learner, "keepdims", "gradient")
    n, _, w, *_ = another(learner, "gradient")
    solve(learner, "gradient", str(n * w), str(w), "padded on its left")
    turn(learner, "practice-shapes")
    solve(learner, "result-shape", "(2, 5, 3)")
    turn(learner, "practice-cell")
    solve(learner, "operand-value", "23")
    shows(learner.press("C[2, 1]"), "C[2, 1] = 23")
    turn(learner, "practice-code")
    asking = (
        "def result_shape(a, b):\n"
        "    try: return np.broadcast_shapes(a, b)\n"
        "    except ValueError: return None"
    )
    starter = code_of(learner, "broadcast-shape")
    solve(learner, "broadcast-shape", asking, starter, "gives None, and it should give (2, 3)")
    finished(learner, "Broadcasting")


def test_debugging(learner):
    learner.go("lesson/debugging.html#picture")
    einops = "rearrange(chw, 'c h w -> h w c')"
    repair(learner, "picture", "chw.reshape(96, 128, 3)", einops, "one grey pixel")
    shows(learner, "picture[")
    turn(learner, "heads")
    solve(learner, "head-values", "[[0 1] [4 5] [8 9]]", "[[0, 1], [2, 3], [4, 5]]", "first six")
    turn(learner, "mend-heads")
    another(learner, "heads")
    repair(learner, "heads", "x.view(H, T, D)", "torch.stack(x.chunk(H, 1))", "early tokens")
    turn(learner, "patches")
    solve(learner, "first-patch", "[[0, 1], [6, 7]]")
    turn(learner, "mend-patches")
    unfolded = "image.unfold(0, 2, 2).unfold(1, 2, 2).reshape(6"
    repair(learner, "patches", "image.reshape(6", unfolded, "Reshapes alone")
    turn(learner, "loss")
    repair(learner, "loss", "- truth", "- truth[:, None]", "nine errors")
    turn(learner, "squeeze")
    repair(learner, "squeeze", "x.squeeze()", "x.flatten(1)", "the batch axis too")
    turn(learner, "lost-write")
    expect(learner.answer("lost-write", "x = (")).to_contain_text("Line 1: SyntaxError")
    learner.press("Restore code")
    repair(learner, "lost-write", "x[[0, 2]]", "x[::2]", "zeros went there")
    turn(learner, "checklist")
    finished(learner, "Debugging")
