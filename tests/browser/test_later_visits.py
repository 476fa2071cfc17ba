"""A later visit starts from the files kept on the device, even if they are damaged or gone."""

import pytest
from playwright.sync_api import expect

from tests.browser.hosts import Faulty, serving

EMBED = "embed.html?explorer=image-batch#v=1&layout=NCHW&index=1,2,0,2"
ANSWER = "Y[1, 2, 0, 2] = 26"
FOR_AN_ANSWER = ("interpreter", "wasm", "library", "packages", "app", "rest", "engine")
OPEN = "const cache = await caches.open('tensor-explorer-start'), keys = await cache.keys();"
REWRITE = """async ([part, signs]) => {
  OPEN
  const key = keys.find(({ url }) => url.includes(part)), old = await cache.match(key);
  const content = new Uint8Array(await old.arrayBuffer()).fill(255, 0, 300000);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", content));
  const sum = [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const headers = signs ? { "X-Checksum": sum } : old.headers;
  await cache.put(key, new Response(content, { headers }));
}""".replace("OPEN", OPEN)
IN_SNAPSHOT = """async (words) => {
  OPEN
  const snapshot = await cache.match(keys.find(({ url }) => url.includes("/snapshot-")));
  const text = new TextDecoder("latin1").decode(await snapshot.arrayBuffer());
  return words.map((word) => text.includes(word));
}""".replace("OPEN", OPEN)


def kept(page):
    """The size of each kept file, by its kind."""
    sizes = """return Promise.all(keys.map(async (key) =>
      [key.url.split('/').at(-1).split('-')[0], (await (await cache.match(key)).blob()).size]))"""
    return dict(page.evaluate(f"async () => {{ {OPEN} {sizes} }}"))


def answers_afresh(learner):
    learner.page.goto("about:blank")
    expect(learner.start(EMBED).selection).to_contain_text(ANSWER)
    assert learner.problems == []


@pytest.mark.sweep
def test_a_second_visit_needs_no_archive_and_has_nothing_of_the_first(site, visitor):
    faults = {}
    with serving(site, Faulty, faults=faults) as address:
        learner = visitor(address)
        learner.start("playground.html#v=1&code=print('my_secret')")
        expect(learner.page.locator(".output")).to_have_text("my_secret")
        assert learner.page.evaluate(IN_SNAPSHOT, ["best_arrangement", "my_secret"]) == [
            True,
            False,
        ]
        sizes = kept(learner.page)
        assert set(sizes) == {*FOR_AN_ANSWER, "snapshot"}
        assert sum(sizes.values()) < 55e6

        faults.update({f"/{name}-": "missing" for name in FOR_AN_ANSWER})
        learner.page.goto("about:blank")
        output = learner.start("playground.html").run("print(torch.arange(4).sum())")
        expect(output).to_have_text("tensor(6)")
        assert learner.problems == []


@pytest.mark.sweep
def test_a_damaged_or_stale_copy_is_replaced(visitor):
    page = (learner := visitor()).page
    answers_afresh(learner)
    whole = kept(page)
    stale = "await cache.put('/tensor-explorer-start/older-1', new Response('of another build'))"
    page.evaluate(f"async () => {{ {OPEN} {stale} }}")
    for part in ("/snapshot-", "/packages-"):
        page.evaluate(REWRITE, [part, False])
    answers_afresh(learner)
    assert kept(page).keys() == whole.keys()

    # With a checksum that fits, only the attempt to start shows the fault.
    page.evaluate(REWRITE, ["/snapshot-", True])
    answers_afresh(learner)
    assert kept(page) == {}
    answers_afresh(learner)
    assert kept(page).keys() == whole.keys()


@pytest.mark.sweep
@pytest.mark.parametrize(
    "storage",
    [
        "Cache.prototype.put = () => Promise.reject(new DOMException('', 'QuotaExceededError'))",
        "CacheStorage.prototype.open = () => new Promise(() => {})",
    ],
    ids=["full", "silent"],
)
def test_it_starts_without_storage(visitor, storage):
    learner = visitor()
    learner.page.add_init_script(f"if (isSecureContext) {storage}")
    answers_afresh(learner)
