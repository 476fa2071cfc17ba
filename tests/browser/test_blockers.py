"""Browsers and hosts in which Python cannot start get a sentence that says why."""

import pytest
from playwright.sync_api import expect

from tests.browser.hosts import BLOCKING_POLICIES, WORKING_POLICY, WithPolicy, serving
from tests.sweeps import swept


@pytest.mark.sweep
def test_the_policy_in_the_manual_works(site, visitor):
    with serving(site, WithPolicy, policy=WORKING_POLICY) as address:
        learner = visitor(address).start("playground.html")
        expect(learner.run("print(np.arange(3).sum())")).to_have_text("3")
        learner.press("Export")
        with learner.page.expect_download():
            learner.press("Save picture as PNG")
        assert learner.problems == []


@pytest.mark.sweep
def test_a_policy_that_allows_data_addresses_for_workers_alone_works(site, visitor):
    policy = "script-src 'self' 'unsafe-eval' 'unsafe-inline'; worker-src data:"
    with serving(site, WithPolicy, policy=policy) as address:
        learner = visitor(address).start("playground.html")
        expect(learner.run("print(np.arange(3).sum())")).to_have_text("3")
        assert learner.problems == []


@swept("policy", BLOCKING_POLICIES)
def test_a_policy_that_blocks_python_is_named(site, visitor, policy):
    with serving(site, WithPolicy, policy=policy) as address:
        page = (learner := visitor(address)).page
        page.goto(address)
        expect(page.locator(".notice:visible")).to_contain_text(["Content-Security-Policy"])
        expect(page.get_by_role("heading", name="Numbers in a box")).to_be_visible()
        assert learner.state == "failed"


@pytest.mark.parametrize(
    ("lack", "sentence"),
    [
        ("delete Promise.withResolvers", "too old"),
        ("CSS.supports = () => false", "too old"),
        ("delete window.WebAssembly", "needs WebAssembly"),
    ],
)
def test_a_browser_that_lacks_something_says_so_and_reads_whole(visitor, lack, sentence):
    page = (learner := visitor()).page
    page.add_init_script(lack)
    page.goto(learner.base)
    expect(page.locator(".notice:visible")).to_contain_text(sentence)
    expect(page.locator(".step").last).to_be_visible()
    assert learner.state == "failed" and learner.problems == [] and page.workers == []
