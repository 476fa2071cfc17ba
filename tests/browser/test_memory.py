"""The ceiling on memory, in the site's own worker."""

from playwright.sync_api import expect


def test_one_greedy_call_is_declined_and_the_next_run_works(learner):
    playground = learner.go("playground.html")
    playground.run("s = 'a' * 40_000\ns.replace('a', s)")
    expect(playground.page.locator("body")).to_contain_text("too large for the memory here")
    playground.run("print(np.linalg.matrix_power([[1, 1], [1, 0]], 60)[0, 1])")
    expect(playground.page.locator("body")).to_contain_text("1548008755920")
