"""What someone typed or pasted goes only when they delete it, or after they were told.

Typing needs no Python, so most of these tests do without it.
"""

import json
from random import Random
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.framing import course_page, violations, withhold_python
from tests.browser.learner import Learner
from tests.browser.test_hosts import BLOCK_STORAGE
from tests.browser.test_progress import KEY, NEWER, VERSION_1, store, stored
from tests.sweeps import swept

CNN = "import torch\nfrom torch import nn\nnet = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU())"
BLOCK, ANSWER = "lesson/image-batch.html#program", "lesson/image-batch.html#offset"
REPAIR = "lesson/debugging.html#picture"
FILL = """() => {
  for (let size = 2 ** 22, number = 0; size >= 1; )
    try { localStorage[`filler ${number++}`] = "x".repeat(size); } catch { size /= 2; }
}"""


class Tab(Learner):
    def open(self, address="playground.html"):
        if self.page.goto(self.base + address) is None:  # Only the part after the # differs.
            self.page.reload()
        self.page.locator("#failure").wait_for()
        return self

    def another(self):
        return Tab(self.page.context.new_page(), self.base)

    def duplicate(self):
        """A window that a page opens gets a copy of its session storage, as a duplicate does."""
        with self.page.expect_popup() as opened:
            self.page.evaluate("() => { open(location.href) }")
        opened.value.locator("#failure").wait_for()
        return Tab(opened.value, self.base)

    @property
    def editor(self):
        return self.page.locator(".cm-content:visible")

    @property
    def text(self):
        self.editor.wait_for()
        return "\n".join(self.editor.locator(".cm-line").all_text_contents())

    def paste(self, text):
        self.editor.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def append(self, text):
        self.editor.press("ControlOrMeta+End")
        self.page.keyboard.insert_text(text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def pick(self, label=None, index=None):
        self.page.get_by_label("Examples").select_option(label=label, index=index)

    def listed(self):
        self.button("My code").click()
        texts = self.page.locator("#drafts pre").all_text_contents()
        self.page.keyboard.press("Escape")
        return texts

    def in_list(self, text, name):
        """Press a button in the row of the list that has this text."""
        if not self.page.locator("#drafts").is_visible():
            self.button("My code").click()
        self.page.locator("#drafts li", has_text=text).get_by_role("button", name=name).click()

    def downloaded(self, within=None):
        with self.page.expect_download() as download:
            (within or self.page).get_by_role("button", name="Download my work").click()
        return download.value.path().read_text("utf-8")

    @property
    def notices(self):
        return self.page.locator("#notices")


@pytest.fixture
def tab(visitor):
    learner = visitor()
    errors = []
    withhold_python(learner.page.context)
    learner.page.context.on("weberror", lambda error: errors.append(error.error.stack))
    yield Tab(learner.page, learner.base).open()
    assert errors == []


def test_a_tab_gets_its_own_code_back_whatever_another_has_done(tab):
    tab.paste(CNN)
    other = tab.another().open()
    for number in range(12):
        other.paste(f"x{number} = np.ones({number})\nprint(x{number} * {number})")
    tab.pick(index=3)
    assert tab.text != CNN
    tab.pick("Back to my own code")
    assert (tab.text, len(tab.listed())) == (CNN, 13)


def test_edits_revise_one_entry_also_after_a_reload_or_an_example(tab):
    tab.paste("x = np.ones(2)\ny = x + 1")
    tab.page.keyboard.type("23")
    tab.page.keyboard.press("Shift+Home")
    tab.page.keyboard.type("z = x")
    tab.page.reload()
    tab.append(" * 2")
    tab.pick(index=3)
    tab.pick("Back to my own code")
    tab.append("0")
    tab.paste("x = np.ones(5)\nz = x * 20")
    assert tab.listed() == ["x = np.ones(5)\nz = x * 20"]


@pytest.mark.sweep
def test_a_paste_with_the_same_imports_is_other_code(tab):
    pastes = [f"import torch\nfrom torch import nn\nx = {last}" for last in ("a + 1", "b.t()")]
    for text in pastes:
        tab.paste(text)
    assert tab.listed() == pastes[::-1]


@pytest.mark.sweep
def test_a_duplicated_tab_edits_a_copy(tab):
    tab.paste("x = 12")
    tab.page.reload()
    twin = tab.duplicate()
    twin.append("3")
    tab.page.close()
    assert twin.listed() == ["x = 123", "x = 12"]


@pytest.mark.sweep
def test_a_hundred_entries_can_be_searched_opened_and_deleted_on_a_phone(tab):
    typed = {f"playground/own/{number}": f"v{number}_ = '<b>'\n{CNN}" for number in range(100)}
    store(tab, json.dumps({"version": 1, "typed": typed}))
    tab.page.set_viewport_size({"width": 390, "height": 720})
    tab.open().button("My code").click()
    assert violations(tab.page, "#drafts") == []
    for name in ("Delete", "Undo", "Delete"):
        tab.in_list("v0_", name)
    tab.in_list("v1_", "Delete")
    tab.in_list("v1_", "Undo")
    expect(tab.button("Close")).to_be_in_viewport()
    tab.page.get_by_label("Search my code").fill("V42_")
    expect(tab.page.locator("#drafts li:visible")).to_have_count(1)
    tab.in_list("v42_", "Open")
    assert tab.text == typed["playground/own/42"]
    del typed["playground/own/0"]
    assert sorted(tab.open().listed()) == sorted(typed.values())


@pytest.mark.sweep
def test_deleted_code_does_not_come_back_with_its_lesson(tab):
    original = tab.open(BLOCK).text
    tab.paste("secret = 1")
    tab.open().in_list("secret", "Delete")
    assert tab.open(BLOCK).text == original and "secret" not in stored(tab)


def test_code_that_a_lesson_gives_up_can_be_had_back(tab):
    store(tab, VERSION_1)
    expect(tab.open(BLOCK).editor).to_have_text("print('mine')")
    expect(tab.button("My code")).to_be_hidden()
    tab.button("Restore code").click()
    tab.in_list("mine", "Open")
    assert tab.open(BLOCK).text == "print('mine')"


@pytest.mark.sweep
def test_an_answer_that_another_tab_writes_over_is_kept(tab):
    other = tab.open(ANSWER).another().open(ANSWER)
    tab.step.locator(".answer").fill("first")
    other.page.wait_for_function("key => localStorage[key]?.includes('first')", arg=KEY)
    other.step.locator(".answer").press_sequentially("second")
    tab.page.close()
    assert other.open().listed() == ["first"]


@pytest.mark.sweep
def test_changes_to_an_embedded_snippet_outlast_a_reload(tab):
    address = "embed.html?explorer=playground#v=1&code=t = 1"
    tab.open(address).append("23")
    assert tab.open(address).text == "t = 1"
    tab.in_list("t = 123", "Open")
    assert tab.text == "t = 123"


@pytest.mark.sweep
def test_own_code_that_came_back_in_the_address_outlasts_an_undone_edit(tab):
    tab.paste("mine = 1")
    tab.open("playground.html#v=1&code=mine = 1").append("2")
    tab.page.keyboard.press("Backspace")
    assert tab.listed() == ["mine = 1"]


def test_another_question_and_reset_leave_the_code_in_the_list(learner):
    learner.go(REPAIR).write_code("attempt = 1", learner.step)
    learner.press("Another one").go("playground.html#v=1&code=np.ones(3)").run("linked = 2")
    learner.press("Reset example").press("My code")
    expect(learner.page.locator("#drafts pre")).to_have_text(["linked = 2", "attempt = 1"])


def test_clearing_says_what_it_erases_and_offers_it_first(tab):
    tab.paste(CNN)
    tab.page.get_by_text("Lessons", exact=True).click()
    tab.button("Clear my progress").click()
    expect(tab.page.locator("#clear-warning")).to_contain_text("playground (1 in")
    assert CNN in tab.downloaded()
    tab.page.keyboard.press("Escape")
    tab.page.get_by_text("Lessons", exact=True).click()
    tab.button("Clear my progress").click()
    tab.button("Press again to erase answers and code").click()
    expect(tab.editor).not_to_contain_text("Sequential")
    assert "Sequential" not in tab.open().page.evaluate(
        "JSON.stringify([localStorage, sessionStorage])"
    )


def test_full_storage_is_told_at_once_and_saving_resumes_beside_another_tab(tab):
    tab.paste("before = 1")
    tab.page.evaluate(FILL)
    tab.pick(index=3)
    expect(tab.notices).to_be_empty()
    tab.paste(CNN)
    expect(tab.notices).to_contain_text("not being saved: this browser’s storage is full")
    assert CNN in tab.downloaded() and "Sequential" not in stored(tab)

    other = tab.another().open()
    # At first there is room only for the short text, so that the tabs write in a known order.
    other.page.evaluate("localStorage['filler 0'] = localStorage['filler 0'].slice(110)")
    other.paste("meanwhile = 2")
    tab.page.wait_for_function("key => localStorage[key].includes('meanwhile')", arg=KEY)
    assert "Sequential" not in stored(tab)
    tab.page.evaluate("localStorage.removeItem('filler 0')")
    expect(tab.notices).to_be_empty()
    tab.page.close()
    # A write reaches another tab a moment later.
    other.page.wait_for_function("key => localStorage[key].includes('Sequential')", arg=KEY)
    assert sorted(other.listed()) == ["before = 1", CNN, "meanwhile = 2"]


@pytest.mark.sweep
def test_a_tab_whose_own_storage_is_full_reloads_with_the_latest_text(tab):
    tab.paste("x = 1")
    tab.page.evaluate(FILL.replace("localStorage", "sessionStorage"))
    tab.append("23456789")
    assert tab.open().text == "x = 123456789"


@pytest.mark.parametrize(
    ("script", "cause"),
    [(BLOCK_STORAGE, "blocks storage"), (f"localStorage['{KEY}'] = '{NEWER}'", "newer version")],
    ids=["blocked", "newer"],
)
def test_an_embed_that_cannot_save_says_so_once_there_is_work(tab, script, cause):
    tab.page.add_init_script(script)
    tab.open("embed.html?lesson=image-batch#offset")
    expect(tab.notices).to_be_empty()
    tab.step.locator(".answer").fill("my answer")
    expect(tab.notices).to_contain_text(cause)
    assert tab.downloaded() == "# %% image-batch/offset\nmy answer\n"
    tab.button("Dismiss").click()
    tab.step.locator(".answer").fill("another")
    expect(tab.notices).to_be_empty()


@pytest.mark.sweep
def test_a_frame_does_not_bring_back_the_old_answer_of_its_neighbour(tab):
    frames = [f'<iframe src="{tab.base}embed.html?lesson=image-batch#{step}" width=600 height=600>'
              "</iframe>" for step in ("offset", "index")]  # fmt: skip
    first, second = (tab.page.frame_locator(f"iframe >> nth={number}") for number in (0, 1))
    with course_page("".join(frames)) as address:
        for text in ("old", "new"):
            tab.page.goto(address.replace("localhost", "127.0.0.1"))  # Other sites get no storage.
            for frame in (first, second):
                frame.locator("#failure").wait_for()
            first.locator(".current .answer").fill(text)
            second.locator(".current .answer").fill(text)
        tab.page.reload()
        expect(first.locator(".current .answer")).to_have_value("new")


PARTLY_VALID = '{"version":1,"typed":{"playground":"kept = 1","other":["precious"]}}'


@swept("text", [PARTLY_VALID, VERSION_1[:-20], '{"version":1,"more":"precious"}', "[]"], ids=len)
def test_unreadable_data_is_set_aside(tab, text):
    store(tab, text)
    expect(tab.open().notices).to_contain_text("could not be read")
    assert (tab.text == "kept = 1") == (text == PARTLY_VALID)
    tab.paste(CNN)
    assert text in tab.downloaded()
    expect(tab.open().notices).to_be_empty()
    assert tab.listed()[:2] == [text, CNN]
    tab.in_list("Unreadable data", "Delete")
    tab.in_list("Unreadable data", "Delete for good")
    assert tab.page.evaluate("Object.keys(localStorage)") == [KEY]


@pytest.mark.sweep
def test_unreadable_data_stays_where_it_is_while_there_is_no_room_for_a_copy(tab):
    text = "{precious" * 100
    store(tab, text)
    tab.page.evaluate(FILL)
    tab.open().paste("x = 1")
    expect(tab.notices).to_contain_text("storage is full")
    assert stored(tab) == text and text in tab.downloaded(tab.page.locator("[data-topic=saving]"))


class Walk:
    """Two tabs do things at random. Every line that was ever written has a number of its own."""

    def __init__(self, tab, seed):
        self.tabs, self.chance = [tab, tab.another().open()], Random(seed)
        self.written, self.deleted = [], set()

    def line(self):
        self.written.append(f"v{len(self.written)}_ = np.ones({len(self.written)})")
        return self.written[-1]

    def paste(self, tab):
        tab.paste(f"{self.line()}\n{self.line()}")

    def edit(self, tab):
        tab.append(f"\n{self.line()}")

    def trim(self, tab):
        """Delete a line, which may be gone for good unless the other tab wrote it too."""
        last = tab.text.split("\n")[-1]
        tab.editor.press("ControlOrMeta+End")
        tab.page.keyboard.press("Shift+Home")
        tab.page.keyboard.press("Delete")
        self.deleted.add(last)

    def menu(self, tab):
        if options := tab.page.locator("#examples option").count():
            tab.pick(index=self.chance.choice([1, self.chance.randrange(1, options)]))
        else:
            tab.button("Restore code").click()

    def go(self, tab):
        link = "playground.html#" + urlencode({"v": 1, "code": "linked = np.eye(2)"})
        tab.open(self.chance.choice(["playground.html", "playground.html", link, BLOCK, REPAIR]))

    def back(self, tab):
        away = tab.page.locator(".brand")
        here = tab.page.url
        away.click()
        expect(tab.page.locator(".step.current .counter, .at-start")).to_have_count(1)
        tab.page.go_back()
        assert tab.page.url == here

    def reload(self, tab):
        tab.page.reload()

    def duplicate(self, tab):
        self.replace(next(each for each in self.tabs if each is not tab), tab.duplicate())

    def close(self, tab):
        self.replace(tab, tab.another().open())

    def replace(self, old, new):
        self.tabs[self.tabs.index(old)] = new
        old.page.close()

    def check(self):
        """Wait until both tabs find the same in storage, as they do before one could switch."""
        while len({stored(tab) for tab in self.tabs}) > 1:
            pass
        typed = json.loads(stored(self.tabs[0]) or "{}").get("typed", {})
        kept = [text for key, text in typed.items() if key.startswith("playground/")]
        lines = set("\n".join(kept).split("\n"))
        assert set(self.written) - self.deleted <= lines
        assert len(set(kept)) == len(kept)


@swept("seed", [1, 2])
def test_a_random_walk_over_two_tabs_loses_no_text(tab, seed):
    walk = Walk(tab, seed)
    acts = [walk.go, walk.back, walk.reload, walk.duplicate, walk.close, walk.trim]
    acts += [walk.paste, walk.edit, walk.edit, walk.menu] * 2
    for _ in range(30 if seed == 1 else 150):
        act, tab = walk.chance.choice(acts), walk.chance.choice(walk.tabs)
        print(walk.tabs.index(tab), act.__name__, tab.page.url[-40:])
        tab.editor.wait_for()
        act(tab)
        walk.check()
    lines = "\n".join(walk.tabs[0].open().listed()).split("\n")
    assert len(walk.written) > 10 and set(walk.written) - walk.deleted <= set(lines)
