"""Long runs in the playground: folded steps, the one-minute limit, and long code in links."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_playground import cards

MINUTE = "Run for up to a minute"
LOOP = "x = np.ones(2)\nfor _ in range(300): x = x + 1"
ENDLESS = "x = np.zeros(2)\nwhile True: x = x + 1"

# Chromium takes minutes to insert thousands of lines as if they were typed.
PASTE = """(editor, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


@pytest.fixture
def playground(learner):
    return learner.go("playground.html")


def button(learner, name):
    return learner.page.get_by_role("button", name=name, exact=True)


def test_a_fold_opens_and_closes(playground):
    playground.run(LOOP)
    add = "+ line 2 (2,)"
    closed = ["np.ones line 1 (2,)", add, "298 more turns line 2, 298 steps", add]
    assert cards(playground) == closed
    expect(playground.readout).to_contain_text("step 301 of 301, in turn 300 of the loop on line 2")
    playground.page.locator(".cards .fold").click()
    assert cards(playground.settle())[1:20] == [add] * 19
    expect(playground.readout).to_contain_text("trail is cut")
    playground.go("index.html").explore("playground", code=LOOP, operation=252)
    assert "51 steps not kept" in cards(playground)
    # This page has no editor for the code, and so no line numbers.
    unnumbered = ["np.ones (2,)", "+ (2,)", "298 more turns 298 steps", "+ (2,)"]
    assert cards(playground.press("Fold")) == unnumbered


@pytest.mark.sweep
def test_code_that_ran_out_of_time_gets_a_minute_when_asked(playground):
    expect(button(playground, MINUTE)).to_be_hidden()
    code = "import time\nfor _ in range(8): time.sleep(1)\nprint('trained')\nnp.eye(2)"
    expect(playground.run(code)).to_contain_text("TimeoutError")
    button(playground, MINUTE).click()
    expect(playground.page.locator(".clock")).to_contain_text("of 60 s")
    expect(playground.settle().page.locator(".output")).to_have_text("trained")
    assert cards(playground) == ["np.eye line 4 (2, 2)"]

    link = playground.shared_link()
    playground.go("index.html").go(link).press("Run this code")
    expect(playground.page.locator(".output")).to_contain_text("the 3 seconds")
    playground.run("print(1)")
    expect(button(playground, MINUTE)).to_be_hidden()


@pytest.mark.sweep
def test_stop_keeps_the_code_and_the_picture(playground):
    playground.run(ENDLESS)
    playground.page.locator(".cards input").first.click()
    playground.settle()
    button(playground, MINUTE).click()
    expect(button(playground, "Stop")).to_be_focused()
    expect(playground.page.locator(".clock")).to_contain_text("2 of 60 s")
    playground.press("Stop")
    assert playground.page.locator(".cm-line").all_text_contents() == ENDLESS.split("\n")
    expect(playground.readout).to_contain_text("This is step 1 of")
    expect(button(playground, "Stop")).to_be_hidden()

    button(playground, MINUTE).click()
    expect(playground.run("print(2)")).to_have_text("2")


@pytest.mark.sweep
def test_leaving_the_playground_ends_its_minute(playground):
    playground.run(ENDLESS)
    button(playground, MINUTE).click()
    playground.page.get_by_text("Lessons", exact=True).click()
    playground.page.get_by_role("link", name="The image batch").click()
    expect(playground.selection).to_contain_text("X[", timeout=45_000)


def test_a_link_cannot_ask_for_more_time(playground):
    playground.go("playground.html#v=1&code=np.ones(2)&seconds=60")
    expect(playground.page.locator("#notices")).to_contain_text("There is no setting")


@pytest.mark.sweep
def test_a_link_holds_the_longest_code(playground):
    unit = "def f{0}(x):\n    # 第 {0} 个\n    return (x @ x.T).reshape(-1) + {0}\n\n"
    code = "".join(map(unit.format, range(1460))) + "y = f7(np.ones((2, 2)))"
    assert 95_000 < len(code) <= 100_000
    editor = playground.page.locator(".cm-content")
    editor.press("ControlOrMeta+a")
    editor.evaluate(PASTE, code)
    link = playground.press("Run").shared_link()
    playground.go("index.html").go(link)
    expect(playground.selection).to_contain_text("y[2] = 9.")
