"""The image-batch lesson in Firefox. It needs Firefox and geckodriver, so only CI runs it."""

import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import JavascriptException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tensor_explorer.course import judging
from tensor_explorer.course.questions import question
from tensor_explorer.course.reader import read_lesson
from tensor_explorer.site.locations import LESSONS
from tests.browser.hosts import serving
from tests.browser.learner import CELLS

_READOUT = """const view = Bokeh.index.roots.findLast((root) => root.child_views);
return view.child_views[1].shadow_el.querySelector("[data-testid=selection]").textContent"""


@pytest.fixture
def firefox():
    browser, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    assert browser and driver, "Firefox and geckodriver must be on the PATH."
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("--headless")
    options.set_preference("ui.prefersReducedMotion", 1)  # So cells are where they will stay.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as opened:
        opened.set_window_size(1280, 820)
        yield opened


def test_the_whole_lesson(site, firefox):
    wait = WebDriverWait(firefox, 120, 0.05, [JavascriptException]).until

    def find(selector):
        return wait(lambda _: firefox.find_element("css selector", selector))

    def press(selector):
        find(selector).click()
        find("html[data-python=ready]:not([data-busy])")

    def reads(text):
        wait(lambda _: text in firefox.execute_script(_READOUT))

    with serving(site) as address:
        firefox.get(address)
        assert find("html:not([data-python=loading])").get_attribute("data-python") == "ready"
        reads("X[0, 1, 2, 1] = 16")
        press("[value=NCHW]")
        reads("logical offset 11")
        press("[data-step='1']")
        reads("Y[0, 2, 0, 0] = 2")
        press("#reset")
        [(x, y)] = firefox.execute_script(f"return ({CELLS})('26')")
        click = ActionChains(firefox)
        click.w3c_actions.pointer_action.move_to_location(int(x), int(y)).click()
        click.perform()
        reads("X[1, 0, 2, 2] = 26")
        find(".twins :focus").send_keys(Keys.ARROW_LEFT)
        reads("X[1, 0, 2, 1] = 25")

        lesson = read_lesson(LESSONS / "image-batch.md")
        for step in lesson.steps:
            assert find(".step.current h2").text == step.title
            for exercise in (part for part in step.parts if part in lesson.exercises):
                form, solution = (
                    f"[data-exercise={exercise.id}]",
                    judging.presented(question(exercise, 0))["solution"],
                )
                find(f"{form} .answer").send_keys(solution, Keys.ENTER)
                assert find(f"{form} .feedback:not(:empty) strong").text == "Correct."
            if step.id == "program":
                press(".current .run")
                assert find(".current .output.fresh").text.startswith("16\n11\n")
            if step is not lesson.steps[-1]:
                press("[data-turn='1']")
        reads("X[1, 0, 2, 2] = 26")
