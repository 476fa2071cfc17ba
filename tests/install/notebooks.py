"""Starts notebook servers, and drives JupyterLab and the outputs in it."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=60_000)
SERVER_OPTIONS = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token=t"]
# Where the plot within an element has drawn the first cell with some text.
CELL = """(within, text) => {
  const isWithin = (node) => node && (node === within || isWithin(node.parentNode ?? node.host));
  const plot = [...Bokeh.index.all_views()].find((view) => view.canvas_view && isWithin(view.el));
  const { x, y, text: texts } = plot.model.renderers[1].data_source.data;
  const scale = plot.canvas_view.el.getBoundingClientRect().width / plot.model.x_range.end;
  const row = texts.indexOf(text);
  return row >= 0 && { x: x[row] * scale, y: y[row] * scale };
}"""


@contextmanager
def serving(folder, program, *arguments):
    """Run a server from `folder/venv`, with no settings but the folder's, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    own = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    own |= {"IPYTHONDIR": str(folder / "ipython"), "PATH": f"{folder}/venv/bin:{os.defpath}"}
    own |= {"PYTHONPATH": ""}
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
        context.set_default_timeout(60_000)
        yield context.new_page()


def click_cell(within, text):
    events = within.locator(".bk-events").first
    expect(events).to_be_visible()
    deadline = time.monotonic() + 60
    while not (position := within.evaluate(CELL, text)):
        assert time.monotonic() < deadline, f"No cell says {text}."
        time.sleep(0.1)
    events.click(position=position)


def selection(within):
    return within.get_by_test_id("selection").filter(visible=True)


def notice(within):
    return within.locator(".tensor-explorer-output > p").filter(visible=True)


def assert_steps_to(within, said):
    within.get_by_role("button", name="Next element").click()
    expect(selection(within)).to_contain_text(said)
    expect(notice(within)).to_have_count(0)


def assert_still(within, advice):
    """The output shows its stored picture and says what to do, and has no control."""
    expect(notice(within)).to_contain_text(advice)
    expect(within.get_by_role("img").filter(visible=True)).to_have_count(1)
    expect(within.get_by_role("button", name="Next element")).to_have_count(0)


def write_notebook(path, *sources):
    empty = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells = [empty | {"id": f"cell-{n}", "source": source} for n, source in enumerate(sources)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    path.write_text(json.dumps(notebook))


class Lab:
    """A notebook that is open in JupyterLab."""

    def __init__(self, page, address):
        self.page, self._address = page, address

    def open(self, name):
        """Load the page afresh, with only this notebook."""
        self.page.goto(f"{self._address}/lab/tree/{name}?token=t&reset")
        expect(self.page.locator("#jp-main-statusbar")).to_contain_text("Idle")

    def do(self, command, cell=0):
        self.page.evaluate(
            """async ([command, cell]) => {
              jupyterapp.shell.currentWidget.content.activeCellIndex = cell;
              await jupyterapp.commands.execute(command);
            }""",
            [command, cell],
        )

    def session(self, call):
        """Call a method of the session, as a menu does once its question is answered."""
        self.page.evaluate(
            f"async () => {{ await jupyterapp.shell.currentWidget.sessionContext.{call}; }}"
        )

    def output(self, cell):
        found = self.page.locator(f'.jp-Cell[data-windowed-list-index="{cell}"]')
        return found.locator(".jp-OutputArea").first

    def run(self, cell):
        self.do("notebook:run-cell", cell)
        return self.output(cell)


@contextmanager
def jupyterlab(browser, folder, *options):
    settings = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    options += (*SERVER_OPTIONS, "--LabApp.news_url=None", "--expose-app-in-browser")
    options += ("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",)
    with (
        serving(folder, "jupyter-lab", *options) as address,
        offline_page(browser, address) as page,
    ):
        yield Lab(page, address)
