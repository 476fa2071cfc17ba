"""The wheel in a real JupyterLab and under `panel serve`, outside the checkout."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.conda import conda_environment
from tests.install.environments import PROJECT, make_venv, run

expect.set_options(timeout=60_000)
# Where the plot within an element has drawn the first cell with some text.
CELL = """([within, text]) => {
  const isWithin = (node) => node && (node === within || isWithin(node.parentNode ?? node.host));
  const plot = [...Bokeh.index.all_views()].find((view) => view.canvas_view && isWithin(view.el));
  if (!plot) return false;
  const { x, y, text: texts } = plot.model.renderers[1].data_source.data;
  plot.canvas_view.el.scrollIntoView({ block: "center" });
  const box = plot.canvas_view.el.getBoundingClientRect();
  const [scale, row] = [box.width / plot.model.x_range.end, texts.indexOf(text)];
  return row >= 0 && [box.left + x[row] * scale, box.top + y[row] * scale];
}"""
RUN = """(number) => {
  jupyterapp.shell.currentWidget.content.activeCellIndex = number;
  return jupyterapp.commands.execute("notebook:run-cell-and-select-next");
}"""
APP = """
import panel as pn, torch, tensor_explorer

x = torch.arange(100, 106).view(2, 3)
with tensor_explorer.trace() as t:
    y = x.t() * 2
batch = tensor_explorer.explorer("image-batch", layout="NCHW")
bound = pn.bind(lambda index: f"Bound to {index}", batch.param.index)
for name, part in {"batch": batch, "shown": tensor_explorer.show(x), "traced": t}.items():
    pn.Column(part, css_classes=[name]).servable()
pn.panel(bound).servable()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, PROJECT)
    [wheel] = folder.glob("*.whl")
    # PyPI's PyTorch for Linux comes with gigabytes of CUDA.
    python = conda_environment("python=3.12", "pytorch-cpu=2.13.0") / "bin/python"
    requirements = f"{wheel}[notebook]", "jupyterlab"
    make_venv(python, folder, *requirements, venv_options=["--system-site-packages"])
    return folder


@contextmanager
def serving(folder, program, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    own = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    own |= {"IPYTHONDIR": str(folder / "ipython"), "PATH": f"{folder}/venv/bin:{os.defpath}"}
    command = [folder / "venv/bin" / program, *arguments, f"--port={port}"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | own) as server:
        try:
            while not _answers(port):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://localhost:{port}"
        finally:
            server.terminate()


def _answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def offline_page(browser, address):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.route(lambda url: not url.startswith(address), lambda route: route.abort())
        yield context.new_page()


def click_cell(within, text):
    expect(within.locator("canvas").first).to_be_attached()
    page, wanted = within.page, [within.element_handle(), text]
    page.wait_for_function(CELL, arg=wanted)
    page.wait_for_timeout(500)  # JupyterLab moves its cells as they come into view.
    page.mouse.click(*page.evaluate(CELL, wanted))


def selection(within):
    return within.get_by_test_id("selection").filter(visible=True)


def test_the_example_notebook_runs_in_jupyterlab_and_reads_without_a_kernel(browser, folder):
    shutil.copy(PROJECT / "docs/example.ipynb", folder)
    settings = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token=t"]
    options += ["--LabApp.news_url=None", "--expose-app-in-browser"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (
        serving(folder, "jupyter-lab", *options) as address,
        offline_page(browser, address) as page,
    ):
        page.goto(f"{address}/lab/tree/example.ipynb?token=t")
        expect(page.locator(".jp-StatusBar-Widget, #jp-main-statusbar")).to_contain_text("Idle")

        waiting = iter(range(99))

        def output_of(number):
            """Run the cells up to the one of that number, and give its output."""
            for next_one in waiting:
                page.evaluate(RUN, next_one)
                if next_one == number:
                    break
            cell = page.locator(f'.jp-Cell[data-windowed-list-index="{number}"]')
            return cell.locator(".jp-OutputArea").first

        shown = output_of(3)
        click_cell(shown, "6")
        expect(selection(shown)).to_contain_text("x[1, 2] = 6")
        shown.get_by_role("button", name="Next element").click()
        expect(selection(shown)).to_contain_text("also at x.t()[3, 1]")

        traced = output_of(6)
        expect(traced).to_contain_text("(B=1, heads=3, T=4, 2)".replace(" ", "\xa0"))
        traced.get_by_role("option").filter(has_text="weights = ").click()
        expect(traced.locator("select").nth(1).locator(":checked")).to_contain_text("softmax")
        traced.get_by_role("button", name="Line 9 of an earlier cell").click()
        click_cell(traced, "T2")
        expect(selection(traced)).to_contain_text("[0, 2, 0]")

        cell = output_of(9)
        click_cell(cell, "104")
        expect(selection(cell)).to_contain_text("= 104")

        batch = output_of(11)
        click_cell(batch, "23")
        expect(selection(batch)).to_contain_text("Y[1, 2, 0, 1] = 23")
        expect(output_of(12)).to_contain_text("('NCHW', (1, 2, 0, 1))")
        page.keyboard.type("batch.layout = 'NHWC'")
        output_of(13)
        expect(selection(batch)).to_contain_text("X[1, 0, 1, 2] = 23")
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")

    cells = json.loads((folder / "example.ipynb").read_text("utf-8"))["cells"]
    saved = ["".join(cells[n]["outputs"][-1]["data"]["text/html"]) for n in (3, 6, 9, 11)]
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content("".join(saved))
        expect(page.get_by_role("img").filter(visible=True)).to_have_count(4)
        expect(page.get_by_text("Trap on line 9 of an earlier cell")).to_be_visible()


def test_all_three_work_under_panel_serve(browser, folder):
    (folder / "app.py").write_text(APP)
    with (
        serving(folder, "panel", "serve", "app.py") as address,
        offline_page(browser, address) as page,
    ):
        page.goto(f"{address}/app")
        for name, text, said in [
            ("batch", "23", "Y[1, 2, 0, 1] = 23"),
            ("shown", "104", "x[1, 1] = 104"),
            ("traced", "202", "y[1, 0] = 202"),
        ]:
            click_cell(part := page.locator(f".{name}"), text)
            expect(selection(part)).to_contain_text(said)
        expect(page.get_by_text("Bound to (1, 2, 0, 1)")).to_be_visible()
