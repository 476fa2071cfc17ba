"""The embeds of a page share one Python, and each keeps its own state."""

from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.framing import course_page, ready, steps_on
from tests.browser.learner import Learner

BATCH = "explorer=image-batch#v=1&index=0,0,0,{}"
SNIPPET = "explorer=playground#v=1&code={}"


def iframe(base, name, address):
    return f'<iframe id={name} src="{base}embed.html?{address}" width=900 height=520></iframe>'


@contextmanager
def embeds(learner, **addresses):
    """Open a page with these iframes, and yield them once they have answered."""
    page, errors = learner.page, []
    page.on("pageerror", errors.append)
    body = "".join(iframe(learner.base, *each) for each in addresses.items())
    with course_page(body) as address:
        page.goto(address)
        yield [ready(page.frame_locator(f"#{name}"), None) for name in addresses]
    assert errors == []


def run(frame, code):
    editor = frame.locator(".cm-content")
    editor.click()
    editor.press("ControlOrMeta+a")
    editor.page.keyboard.insert_text(code)
    frame.locator(".run").click()
    return frame.locator(".output")


def test_embeds_keep_their_own_states_when_the_one_that_started_python_goes(visitor):
    page = (learner := visitor()).page
    with embeds(learner, a=BATCH.format(0)) as [first]:
        steps_on(first, "] = 0", "] = 1", None)
        more = iframe(learner.base, "b", BATCH.format(2))
        more += iframe(learner.base, "c", "lesson=image-batch&exercise=offset")
        page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", more)
        second, third = page.frame_locator("#b"), page.frame_locator("#c")
        steps_on(second, "] = 2", "] = 3", None)
        steps_on(first, "] = 1", "] = 2", None)
        ready(third, None).get_by_label("Your answer").fill("29")
        assert len(learner.pythons) == 1

        page.evaluate("a.remove()")
        third.get_by_role("button", name="Check", exact=True).click()
        steps_on(second, "] = 3", "] = 4", None)
        expect(ready(third, None).locator(".feedback")).to_contain_text("Correct.")
        assert len(learner.pythons) == 1


@pytest.mark.sweep
def test_one_snippet_does_not_disturb_the_others(visitor):
    draw = quote("x = torch.randn(300, 300)[0, :4] * 2")
    learner = visitor()
    with embeds(
        learner, a=SNIPPET.format(draw), b=SNIPPET.format("1"), c=BATCH.format(1)
    ) as frames:
        first, second, third = frames
        selection = first.get_by_test_id("selection")
        first.get_by_role("button", name="Next element").click()
        before = ready(first, None).get_by_test_id("selection").inner_text()
        first.get_by_role("button", name="Previous element").click()

        expect(run(second, "torch.manual_seed(5); torch.randn(9); print(x)")).to_contain_text(
            "NameError"
        )
        first.get_by_role("button", name="Next element").click()
        expect(selection).to_have_text(before, use_inner_text=True)

        # Python cannot interrupt this, so the worker is replaced, with a click waiting behind it.
        output = run(second, "import re; re.match('(a+)+b', 'a' * 50)")
        third.get_by_role("button", name="Next element").click()
        expect(output).to_contain_text("Stopped", timeout=60_000)
        steps_on(third, "] = 2", "] = 3", None)
        expect(selection).to_have_text(before, use_inner_text=True)
        for name in ("Previous element", "Next element"):
            first.get_by_role("button", name=name).click()
        expect(ready(first, None).get_by_test_id("selection")).to_have_text(
            before, use_inner_text=True
        )
        assert len(learner.pythons) == 1


@pytest.mark.sweep
def test_a_long_run_ends_with_its_embed_and_the_others_keep_their_work(visitor):
    slow = "import time\nend = time.time() + 4\nwhile time.time() < end: pass\nx = np.arange(3) + 5"
    page = (learner := visitor()).page
    with embeds(learner, a="explorer=slicing", b=SNIPPET.format(1)) as (slicing, finished):
        field = slicing.get_by_label("Expression")
        field.fill("X[2]")
        field.press("Enter")
        run(finished, slow)
        finished.locator(".run-long").click()
        expect(ready(finished, None).get_by_test_id("selection")).to_contain_text("= 6")

        html = iframe(learner.base, "c", SNIPPET.format(1))
        page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", html)
        endless = ready(page.frame_locator("#c"), None)
        run(endless, "while True: pass")
        endless.locator(".run-long").click()
        slicing.get_by_role("button", name="Next element").click()
        expect(slicing.locator("#status")).to_contain_text("Waiting for another embed")
        page.evaluate("c.remove()")
        # While Panel's view arrives, its unseen readout stands beside the one on show.
        expect(slicing.get_by_test_id("selection").first).to_contain_text("= 4")
        expect(field).to_have_value("X[2]")
        expect(slicing.locator("#mistake")).to_contain_text("size 2")
        steps_on(finished, "= 6", "= 7", None)


@pytest.mark.sweep
def test_another_tab_has_a_python_of_its_own(visitor):
    learner = visitor()
    other = Learner(learner.page.context.new_page(), learner.base)
    with embeds(learner, a=BATCH.format(0)), embeds(other, a=BATCH.format(0)):
        assert len(learner.pythons) == len(other.pythons) == 1
