"""Pasting code into the playground, good and bad."""

import pytest
from playwright.sync_api import expect

from tensor_explorer.site.rendering.pages import playground_examples
from tests.browser.framing import withhold_python
from tests.browser.learner import Learner


@pytest.fixture
def playground(learner):
    return learner.go("playground.html")


def cards(learner):
    return [" ".join(x.split()) for x in learner.page.locator(".cards label").all_inner_texts()]


def show_step(learner, number):
    learner.page.locator(".cards input").nth(number - 1).click()
    return learner.settle()


def test_each_operation_is_a_step_that_marks_its_source(playground):
    playground.run("x = torch.arange(6).view(2, 3)\ny = x.t().reshape(6) * 2\nx[0] = 9")
    assert cards(playground) == [
        "torch.arange line 1 (6,)",
        "view line 1 (2, 3)",
        "t line 2, view (3, 2)",
        "reshape line 2, copy of 48 bytes (6,)",
        "* line 2 (6,)",
        "[0] = line 3, write (2, 3)",
    ]
    show_step(playground, 4)
    expect(playground.readout).to_contain_text("Axes 0 and 1 cannot merge")
    marked = playground.page.locator(".step-source").all_text_contents()
    assert "".join(marked).endswith("reshape(6)")


def test_an_element_is_followed_to_earlier_and_later_steps(playground):
    playground.run("a = np.arange(10, 16).reshape(2, 3)\nb = a.T.copy()\ntotals = b.sum(axis=1)")
    show_step(playground, 4).click_cell(14, nth=1)
    expect(playground.selection).to_contain_text("b[1, 1] = 14")
    expect(show_step(playground, 5).selection).to_contain_text("to totals[1] = 25")
    expect(show_step(playground, 1).selection).to_contain_text("from result[4] = 14")
    show_step(playground, 5).click_cell(27)
    expect(playground.selection).to_contain_text("from b[2, 0] and 1 more")
    expect(playground.press("Next element").selection).to_contain_text("totals[0] = 23")


def test_a_write_shows_in_every_tensor_on_the_storage(playground):
    playground.run("a = np.arange(6)\nb = a[::2]\nb[1] = 77")
    expect(playground.readout).to_contain_text("On storage 1: b, a.")
    assert len(playground.cells(77)) == 3  # In b, in a and in the storage strip.


def test_an_error_marks_its_line_and_keeps_the_steps_before_it(playground):
    output = playground.run(">>> a = np.ones((3, 4))\n>>> a\narray([...])\n>>> a + np.ones(3)")
    expect(output).to_contain_text("Line 4: ValueError")
    expect(playground.page.locator(".error-line")).to_have_text(">>> a + np.ones(3)")
    assert cards(playground) == ["np.ones line 1 (3, 4)", "np.ones line 4 (3,)", "+ line 4, failed"]
    expect(playground.readout).to_contain_text("aligned from the right")


def test_the_browser_gives_the_desktops_integers(playground):
    code = "a = np.arange(24).reshape(2, 3, 4)\nprint(a.dtype, a.strides, np.prod((10**5, 10**6)))"
    expect(playground.run(code)).to_have_text("int64 (96, 32, 8) 100000000000")
    expect(playground.run("assert 1 == 2")).to_contain_text("AssertionError")


def test_text_is_never_html_or_tex(playground):
    text = "<img src=x onerror=alert(1)> $$x$$"
    expect(playground.run(f"print({text!r})\nnp.array(['$$x$$', '<b>'])")).to_have_text(text)
    expect(playground.selection).to_contain_text("= <b>")
    expect(playground.run(f"raise ValueError({text!r})")).to_contain_text(text)
    expect(playground.readout).to_contain_text(text)
    assert playground.page.locator("main img[src]").count() == 0


def test_every_example_draws_steps_or_a_map(playground):
    examples = playground_examples()
    assert len(examples) >= 12
    for example in examples:
        playground.page.get_by_label("Examples").select_option(label=example["title"])
        has_map = playground.settle().page.get_by_test_id("model-map").count()
        assert has_map or cards(playground), example["title"]
        expect(playground.page.locator(".output")).not_to_contain_text("NotSimulated")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("while True: pass", "TimeoutError"),
        ("9**9**9", "Line 1"),
        ("while True: print('x' * 99)", "OutputTooLong"),
        ("def f(): f()\nf()", "RecursionError"),
        ("np.zeros((10, 3600, 3, 1080, 1920))", "too large"),
    ],
    ids=range(5),
)
def test_runaway_code_ends_with_a_message(playground, code, words):
    expect(playground.run(code)).to_contain_text(words)
    expect(playground.run("print(2)")).to_have_text("2")


def test_code_that_python_cannot_interrupt_restarts_it_and_is_kept(playground):
    code = "import re\nre.match('(a+)+b', 'a' * 99)"
    playground.write_code(code)
    playground.page.get_by_role("button", name="Run", exact=True).click()
    # The page answers while the worker is stuck.
    playground.page.get_by_text("Lessons", exact=True).click()
    expect(playground.page.get_by_role("link", name="The image batch")).to_be_visible()
    playground.page.keyboard.press("Escape")
    expect(playground.page.locator(".output")).to_contain_text("Stopped after 5 seconds")
    playground.settle()
    assert playground.page.locator(".cm-line").all_text_contents() == code.split("\n")
    expect(playground.page.locator(".output")).to_contain_text("Stopped after 5 seconds")
    expect(playground.run("print(torch.ones(1))")).to_have_text("tensor([1.])")


def test_huge_tensors_give_exact_facts_and_a_window_that_follows(playground):
    playground.run("v = torch.empty(10, 3600, 3, 1080, 1920, device='meta')\nw = v.transpose(3, 4)")
    expect(playground.readout).to_contain_text("895,795,200,000 bytes (895.8 GB)")
    playground.page.get_by_role("slider", name="axis 1").fill("3599")
    expect(playground.settle().selection).to_contain_text("[5, 3599, 1, ")

    playground.run(
        "x = np.arange(20_000_000, dtype=np.int32).reshape(2, 2, 5, 10, 10, 10, 10, 100)"
    )
    playground.page.get_by_label("Show as").select_option(label="Numbers")
    playground.settle().page.get_by_role("slider", name="axis 7").fill("98")
    expect(playground.settle().selection).to_contain_text("x[1, 1, 2, 5, 5, 5, 5, 98] = 17555598")
    expect(playground.click_cell(17555599).selection).to_contain_text("5, 99] = 17555599")


def test_the_code_is_there_after_a_visit_to_a_lesson(playground):
    playground.run("mine = np.eye(2)")
    workers = playground.pythons
    playground.go("lesson/image-batch.html").go("playground.html")
    expect(playground.page.locator(".cm-content")).to_have_text("mine = np.eye(2)")
    expect(playground.selection).to_contain_text("mine[1, 1] = 1.")
    assert playground.pythons == workers


def test_own_code_comes_back_after_an_example(playground):
    playground.run("mine = np.eye(2)")
    menu = playground.page.get_by_label("Examples")
    for example in playground_examples()[:2]:
        menu.select_option(label=example["title"])
    playground.go("index.html").go("playground.html")
    menu.select_option(label="Back to my own code")
    expect(playground.settle().selection).to_contain_text("mine[1, 1]")


def test_own_code_outlasts_any_number_of_edited_examples(playground):
    playground.run("mine = np.eye(2)")
    menu, editor = playground.page.get_by_label("Examples"), playground.page.locator(".cm-content")
    for number, example in enumerate(playground_examples()[:10]):
        menu.select_option(label=example["title"])
        editor.press("Control+End")
        playground.page.keyboard.insert_text(f"\n# edit {number}")
    menu.select_option(label="mine = np.eye(2)")
    expect(playground.settle().selection).to_contain_text("mine[1, 1]")
    kept = menu.locator("optgroup option").evaluate_all("all => all.map(({ value }) => value)")
    assert len(kept) == 11 and kept[0].endswith("# edit 9")


def test_code_that_is_pasted_over_can_be_reopened(playground):
    playground.write_code("first = np.eye(2)")
    playground.write_code("second = torch.ones(3)")
    playground.page.get_by_label("Examples").select_option(label="first = np.eye(2)")
    expect(playground.settle().selection).to_contain_text("first[1, 1]")


@pytest.mark.sweep
def test_two_tabs_keep_their_own_code(visitor):
    first = visitor()
    tabs = {"one = 1": first, "two = 2": Learner(first.page.context.new_page(), first.base)}
    for code, tab in tabs.items():
        withhold_python(tab.page)
        tab.page.goto(tab.base + "playground.html")
        tab.write_code(code)
    for code, tab in tabs.items():
        tab.page.reload()
        expect(tab.page.locator(".cm-content")).to_have_text(code)
        expect(tab.page.locator("optgroup option")).to_have_text(["two = 2", "one = 1"])


def test_code_over_the_limit_is_still_the_playgrounds_on_return(playground):
    expect(playground.run("x = 1  " + "# " * 50_000)).to_contain_text("100,000")
    playground.go("index.html").go("playground.html")
    expect(playground.page.locator(".output")).to_contain_text("the limit is 100,000")
    expect(playground.selection).to_contain_text("No steps")
    expect(playground.run("print(2)")).to_have_text("2")


def test_lines_that_are_not_run_are_marked(playground):
    playground.run("!nvidia-smi\n%load_ext autoreload\nx = np.ones(2)")
    skipped = playground.page.locator(".skipped-line")
    expect(skipped).to_have_text(["!nvidia-smi", "%load_ext autoreload"])
    expect(playground.selection).to_contain_text("x[1] = 1.")


@pytest.mark.parametrize("size", [(390, 720), (900, 700), (1280, 720)], ids=str)
def test_the_explanation_of_a_failed_layer_is_in_view(playground, size):
    playground.page.set_viewport_size({"width": size[0], "height": size[1]})
    playground.run(
        "from torch import nn\nx = nn.Conv2d(1, 8, 3)(torch.ones(2, 1, 7, 7))\n"
        "x = x.relu()\nx = nn.MaxPool2d(2)(x)\nnn.Linear(200, 5)(x.flatten(1))"
    )
    for words in ("RuntimeError", "in_features"):
        expect(playground.readout.locator(".remark", has_text=words)).to_be_in_viewport(ratio=0.99)
    expect(show_step(playground.press("Steps"), 1).selection).to_be_in_viewport(ratio=0.99)


def test_the_editor_scrolls_to_the_failing_line_and_nothing_else_moves(playground):
    page, filler = playground.page, f"x = 1  # {'a line that wraps ' * 6}\n" * 80
    playground.run(f"{filler}np.ones(2) + np.ones(3)\n{filler}")
    line, editor = page.locator(".error-line"), page.locator(".cm-content")
    expect(line).to_be_in_viewport(ratio=0.99)
    expect(editor).to_be_focused()
    assert page.evaluate("scrollY") == 0
    expect(page.locator(".playground h1")).to_be_in_viewport()

    # The cursor is still at the end, and only a run leads away from it.
    page.keyboard.insert_text("y = 2")
    expect(page.locator(".cm-line").last).to_have_text("y = 2")
    playground.press("Run")
    expect(line).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_focused()
