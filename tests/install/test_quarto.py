"""The Share dialog's text in real Quarto."""

import shutil
import subprocess

import pytest

from tests.browser.framing import steps_on
from tests.browser.hosts import serving
from tests.browser.learner import Learner
from tests.conda import conda_environment


@pytest.fixture(scope="module")
def quarto():
    if shutil.which("quarto"):
        return ["quarto"]
    # This build of Quarto finds its parts only in an activated environment.
    return ["micromamba", "run", "--prefix", conda_environment("quarto"), "quarto"]


@pytest.fixture(scope="module")
def blocks(browser, site):
    """The dialog's two texts for Quarto. The site that they frame is served meanwhile."""
    with serving(site, prefix="/course/") as address:
        with browser.new_context() as context:
            page = context.new_page()
            learner = Learner(page, address).start("index.html#nchw")
            learner.press("Next element").press("Share / Embed").choose("Explorer only")
            page.get_by_label("Embed in").select_option("Quarto")
            text = page.get_by_label("Embed code", exact=True)
            texts = {"iframe": text.input_value()}
            page.get_by_label("Self-sizing element").check()
            texts["tensor-explorer"] = text.input_value()
        yield texts


@pytest.mark.parametrize("embed_resources", ["false", "true"])
@pytest.mark.parametrize("tag", ["iframe", "tensor-explorer"])
def test_the_text_works_in_quarto(browser, quarto, blocks, tmp_path, tag, embed_resources):
    assert f"<{tag} " in blocks[tag]
    header = f"---\ntitle: Layouts\nformat: html\nembed-resources: {embed_resources}\n---"
    (tmp_path / "index.qmd").write_text(
        f"{header}\n\nBefore.\n\n{blocks[tag]}\n\nAfter.\n", "utf-8"
    )
    subprocess.run([*quarto, "render", "index.qmd", "--quiet"], cwd=tmp_path, check=True)
    with serving(tmp_path) as address, browser.new_context() as context:
        page = context.new_page()
        page.route(lambda url: url.startswith("https:"), lambda route: route.abort())
        page.goto(address)
        steps_on(page.frame_locator("iframe"), "Y[0, 2, 0, 0] = 2", "Y[0, 2, 0, 1] = 5")
