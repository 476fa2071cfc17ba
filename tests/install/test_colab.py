"""The wheel among Colab's versions of its dependencies, and in a mock of Colab's page."""

from pathlib import Path

from playwright.sync_api import expect

from tests.install.environments import build_wheel, make_pytorch_venv, run
from tests.install.notebooks import (
    SERVER_OPTIONS,
    assert_steps_to,
    assert_still,
    click_cell,
    offline_page,
    selection,
    serving,
)

HERE = Path(__file__).parent
START = """
import sys, numpy as np, panel as pn, torch, tensor_explorer
sys.modules["google.colab"] = type(sys)("google.colab")  # Panel looks for this.
assert (sys.version_info[:2], np.__version__, pn.__version__) == ((3, 13), "2.1.3", "1.9.4")
%load_ext tensor_explorer
x = torch.arange(100, 106).view(2, 3)
"""
# Each with the text of a cell to click, and what the output then says.
CELLS = [
    ("tensor_explorer.show(x)", "104", "x[1, 1] = 104"),
    ("with tensor_explorer.trace() as t:\n    y = x.t() * 2\nt", "202", "y[1, 0] = 202"),
    ("%%tensors\na = np.arange(100, 106).reshape(2, 3).T", "101", "a[1, 0] = 101"),
    ("e = tensor_explorer.explorer('slicing', shape=(4, 5))\npn.Column(e)", "7", "X[1, 2]"),
]


def test_installing_replaces_only_chardet_and_each_frame_works_alone(browser, tmp_path):
    colab = "--requirement", HERE / "colab-requirements.txt"
    # Colab has PyTorch 2.11, which conda-forge lacks.
    pip = make_pytorch_venv("3.13", "2.10.0", tmp_path, *colab) / "pip"
    before = set(run(pip, "list", "--format=freeze").split())
    run(pip, "install", "--no-compile", f"{build_wheel(tmp_path)}[notebook]")
    after = set(run(pip, "list", "--format=freeze").split())
    assert before - after == {"chardet==5.2.0"}
    added = {each.partition("==")[0].replace("_", "-") for each in after - before}
    # A new dependency belongs in the requirements, if Colab has it.
    assert added == {"chardet", "math-core", "tensor-explorer"}

    with (
        serving(tmp_path, "jupyter-server", *SERVER_OPTIONS) as address,
        offline_page(browser, address) as page,
    ):

        def connect():
            page.goto(f"{address}/?token=t")
            page.set_content("<body></body>")
            page.evaluate((HERE / "colab.js").read_text("utf-8"))
            assert page.evaluate("(code) => run(code)", START) == ""

        def frame_with(html):
            page.evaluate("([name, html]) => show(name, html)", [name := f"f{hash(html)}", html])
            return page.frame_locator(f'[name="{name}"]').locator("body")

        connect()
        for code, text, said in CELLS:
            html = page.evaluate("(code) => run(code)", code)
            click_cell(output := frame_with(html), text)
            expect(selection(output)).to_contain_text(said)
        page.evaluate("run(\"e.expression = 'X[2:]'\")")
        assert_steps_to(output, "X[2, 1]")

        connect()  # A new page and kernel, with a saved output.
        assert_still(frame_with(html), "run this cell again")
