"""<tensor-explorer> on a page of another site."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.framing import course_page, ready, steps_on, withhold_python
from tests.browser.learner import Learner

LOG = """<script>
  const events = [], states = [];
  for (const type of ["tensor-ready", "tensor-select", "tensor-answer"])
    addEventListener(type, ({ target, detail }) => events.push({ type, id: target.id, ...detail }));
  addEventListener("message", ({ data }) => data.type === "python" && states.push(data.state));
</script>"""
FRAME = "document.querySelector('tensor-explorer').shadowRoot.querySelector('iframe')"


@contextmanager
def showing(page, base, body):
    script = f'<script src="{base}tensor-explorer.js"></script>'
    with course_page(LOG + script + body + script) as address:
        errors = []
        page.on("pageerror", errors.append)
        page.goto(address)
        yield
        assert errors == []


def last_event(page, kind, **fields):
    find = "events.findLast(({ type }) => type === kind)"
    matches = f"([kind, fields]) => Object.entries(fields).every(([k, v]) => {find}?.[k] === v)"
    page.wait_for_function(matches, arg=[kind, fields])
    return page.evaluate(f"(kind) => {find}", kind)


@pytest.mark.sweep
def test_ten_on_a_page_load_when_near_and_share_a_python(visitor, base):
    page = visitor(viewport={"width": 1280, "height": 250}).page
    body = """<style>body { display: grid; grid-template-columns: 1fr 1fr }</style>
      <tensor-explorer id=a settings="layout=NCHW; index=0, 1, 1, 2"></tensor-explorer>
      <tensor-explorer id=b lesson=image-batch exercise=offset></tensor-explorer>
      <p style="grid-column: 1 / 3; height: 3000px"></p>"""
    with showing(page, base, body + "<tensor-explorer></tensor-explorer>" * 8):
        first, second = page.frame_locator("#a iframe"), page.frame_locator("#b iframe")
        expect(second.locator(".exercise")).to_be_visible()
        steps_on(first, "Y[0, 1, 1, 2] = 16", "Y[0, 2, 0, 0] = 2", None)
        ready(second, None)
        page.wait_for_function("events.filter(({ type }) => type === 'tensor-ready').length === 2")
        assert sorted(page.evaluate("states")) == sorted(["waiting", "loading", "ready"] * 2)
        assert len(Learner(page, base).pythons) == 1
        expect(page.locator("iframe[src]")).to_have_count(2)
        assert 0 <= first.locator("body").evaluate("body => innerHeight - body.offsetHeight") <= 1

        page.evaluate("a.show({ n: 3, index: [2, 0, 0, 1] })")
        expect(first.get_by_test_id("selection")).to_contain_text("X[2, 0, 0, 1] = 37")
        selected = last_event(page, "tensor-select", id="a", explorer="image-batch")
        assert selected["settings"]["index"] == "(2, 0, 0, 1)"
        assert "X[2, 0, 0, 1] = 37" in selected["selection"]
        page.evaluate(
            "a.setAttribute('settings', 'index=1 1 1 1'), a.setAttribute('theme', 'dark')"
        )
        expect(first.get_by_test_id("selection")).to_contain_text("X[1, 1, 1, 1] = 31")
        expect(first.locator("html")).to_have_attribute("data-theme", "dark")
        page.evaluate("a.show({ layout: '<b>sideways</b>' })")
        expect(first.locator("#notices")).to_contain_text("<b>sideways</b>")

        second.get_by_label("Your answer").fill("29")
        second.get_by_label("Your answer").press("Enter")
        answered = last_event(page, "tensor-answer", id="b", correct=True)
        assert (answered["exercise"], answered["answer"]) == ("image-batch/offset", "29")

        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.locator("iframe").last).to_have_attribute("title", "Tensor Explorer")
        steps_on(page.frame_locator("iframe >> nth=9"), "] = 16", "] = 17", "svg")


@pytest.mark.sweep
def test_its_content_is_a_snippet_and_messages_are_untrusted(visitor, base):
    page = visitor().page
    body = """<tensor-explorer id=a>
        x = np.arange(6).reshape(2, 3)
        x.T &lt; 9
      </tensor-explorer>
      <iframe id=stranger></iframe>"""
    with showing(page, base, body):
        frame = ready(page.frame_locator("#a iframe"))
        expect(frame.locator(".cards")).to_contain_text("reshape")
        expect(frame.locator(".cm-line").last).to_have_text("x.T < 9")
        assert "code" not in last_event(page, "tensor-select", id="a")["settings"]

        link = "#v=1&code=print('stranger')"
        page.frame_locator("#stranger").locator("html").evaluate(
            f"""(_, link) => {{
              const tensorExplorer = 1;
              const target = parent.{FRAME}.contentWindow;
              target.postMessage({{ tensorExplorer, type: "open", link }}, "*");
              parent.postMessage({{ tensorExplorer, type: "height", height: 7 }}, "*");
            }}""",
            link,
        )
        misshapen = [None, "open", {"type": "open", "link": link}]
        misshapen += [
            {"tensorExplorer": 1, "type": kind, "link": [link]} for kind in ("open", "constructor")
        ]
        page.evaluate(
            f"all => all.forEach(x => {FRAME}.contentWindow.postMessage(x, '*'))", misshapen
        )
        frame.locator("html").evaluate(
            """() => parent.postMessage({ tensorExplorer: 1, type: "answer", correct: 1 }, "*")"""
        )
        frame.get_by_role("button", name="Next element").click()
        expect(ready(frame).locator(".cm-line").last).to_have_text("x.T < 9")
        assert page.locator("#a").bounding_box()["height"] > 300
        assert not page.evaluate("events.some(({ type }) => type === 'tensor-answer')")

        page.evaluate("""a.show({ code: "import os\\nprint('ran')", run: "yes" })""")
        expect(frame.get_by_test_id("selection")).to_contain_text("Waiting for Run")
        expect(frame.locator(".output")).to_be_empty()


def test_every_frame_learns_that_python_has_failed(visitor, base):
    page = visitor(viewport={"width": 800, "height": 2000}).page
    withhold_python(page)
    with showing(page, base, "<tensor-explorer></tensor-explorer>" * 2):
        for number in (0, 1):
            frame = page.frame_locator(f"iframe >> nth={number}")
            expect(frame.locator("#failure")).to_contain_text("Python is not running")


def test_the_script_is_small(site):
    assert (site / "tensor-explorer.js").stat().st_size < 6000
