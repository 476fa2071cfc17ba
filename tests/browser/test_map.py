"""A model's map in the browser: by pointer, keyboard and touch, in links, embeds and exports."""

from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.framing import violations
from tests.browser.test_axes import source_on_screen
from tests.explorers.map_programs import REAL_SIZE, SMALL_GPT, SMALL_UNET


def link(code, page="playground.html", **settings):
    return f"{page}#{urlencode({'v': 1, 'code': code, **settings})}"


def box(learner, text):
    return learner.page.get_by_test_id("model-map").get_by_text(text).first


def way(learner):
    return learner.page.get_by_role("navigation", name="Place in the model")


def test_gpt2_opens_on_its_map_which_leads_to_a_step_and_back(learner):
    learner.go("playground.html").run(REAL_SIZE["gpt2"])
    expect(learner.selection).to_contain_text("124,439,808 parameters")
    assert violations(learner.page) == []
    box(learner, "× 12").click()
    learner.page.get_by_label("Repeat").select_option(label="blocks.10")
    box(learner.settle(), "second_norm").click()
    assert source_on_screen(learner) == "self.second_norm(x)"
    expect(learner.page.locator(".step-source").first).to_be_in_viewport()
    expect(learner.page.get_by_test_id("model-map")).to_have_count(0)
    learner.press("blocks.10", way(learner))
    expect(box(learner, "second_norm")).to_have_attribute("aria-current", "true")
    learner.page.locator(".cm-line", has_text="x = x + self.attention").click(
        position={"x": 70, "y": 8}
    )
    expect(learner.settle().selection).to_contain_text("add in blocks.10")


@pytest.mark.sweep
def test_the_keyboard_goes_all_the_way_in_and_out(learner):
    keys = learner.go(link(SMALL_UNET)).page.keyboard
    learner.page.get_by_role("button", name="Steps", exact=True).focus()
    focused = learner.page.locator(":focus")
    for _ in range(2):  # A picture that scrolls has a stop of its own.
        if not focused.get_attribute("data-box"):
            keys.press("Tab")
    expect(focused).to_have_text("stem Conv2d")
    for key, text in [("End", "head"), ("ArrowUp", "up1"), ("Enter", "grow")]:
        keys.press(key)
        expect(focused).to_contain_text(text)
    keys.press("Enter")
    expect(focused).to_have_id("grid-output")
    for text in ("grow", "up1"):
        keys.press("Backspace")
        expect(focused).to_contain_text(text)


@pytest.mark.sweep
def test_a_phone_shows_the_map_at_once_and_a_tap_opens_a_box(visitor):
    phone = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
    learner = visitor(**phone).start(link(SMALL_GPT))
    expect(box(learner, "head")).to_be_in_viewport()
    for text in ("blocks", "attn", "triu"):
        box(learner, text).tap()
        learner.settle()
    expect(learner.selection).to_contain_text("but should not")
    assert violations(learner.page) == [] and learner.problems == []


@pytest.mark.sweep
def test_a_shared_link_and_an_embed_open_on_the_same_part(learner, visitor):
    box(learner.go(link(SMALL_GPT)), "blocks").click()
    shared = learner.settle().shared_link()
    for address in (shared, link(SMALL_GPT, "embed.html?explorer=playground", map="gpt.blocks.0")):
        other = visitor().start(address)
        expect(way(other)).to_contain_text("blocks.0")
        box(other, "mlp").click()
        expect(other.selection).to_contain_text("blocks.0.mlp: Sequential")


@pytest.mark.sweep
def test_the_map_is_exported_as_svg_and_png(learner):
    learner.go(link(SMALL_UNET)).press("Export")
    files = {}
    for kind in ("svg", "png"):
        with learner.page.expect_download() as saving:
            learner.page.locator(f"[data-save={kind}]").click()
        files[kind] = saving.value.path()
    learner.page.keyboard.press("Escape")
    svg = files["svg"].read_text()
    assert "var(" not in svg and "undefined" not in svg
    assert {"stem", "up3", "classes=5,"} <= {*ElementTree.fromstring(svg).itertext()}
    pixels = np.array(Image.open(files["png"]).convert("L"))
    assert pixels.shape[1] > 1500 and (pixels < 128).mean() > 0.005


@pytest.mark.sweep
def test_a_lesson_has_a_map_before_python_starts_and_its_button_leads_back(visitor):
    learner = visitor()
    learner.page.goto(learner.base + "lesson/dependence.html#map")
    expect(learner.page.get_by_test_id("model-map")).to_contain_text("Softmax")
    box(learner.settle(), "Softmax").click()
    expect(learner.selection).to_contain_text("but should not")
    expect(box(learner.press("back to the map"), "Softmax")).to_be_visible()


def test_the_contents_page_leads_to_the_playground(learner):
    learner.go("contents.html")
    with learner.expect_new_pane():
        learner.page.get_by_role("link", name="Open the playground").click()
    expect(learner.settle().page.locator(".cm-content")).to_be_visible()
