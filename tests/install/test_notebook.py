"""The wheel in a real JupyterLab and under `panel serve`, outside the checkout."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.install.environments import PROJECT, build_wheel, make_pytorch_venv
from tests.install.notebooks import (
    SERVER_OPTIONS,
    assert_steps_to,
    assert_still,
    click_cell,
    jupyterlab,
    notice,
    offline_page,
    selection,
    serving,
    write_notebook,
)

SHOW = "import numpy as np, tensor_explorer\nx = np.arange(100, 106)\ntensor_explorer.show(x)"
SLICE = 'import tensor_explorer\ne = tensor_explorer.explorer("slicing", shape=(4, 5))\ne'
RUN_AGAIN = "run this cell again"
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
    requirements = f"{build_wheel(folder)}[notebook]", "jupyterlab", "nbclassic"
    make_pytorch_venv("3.12", "2.13.0", folder, *requirements)
    return folder


def test_the_example_notebook_runs_in_jupyterlab_and_reads_without_a_kernel(browser, folder):
    shutil.copy(PROJECT / "docs/example.ipynb", folder)
    with jupyterlab(browser, folder) as lab:
        lab.open("example.ipynb")
        lab.do("notebook:run-all-cells")
        click_cell(shown := lab.output(3), "6")
        expect(selection(shown)).to_contain_text("x[1, 2] = 6")
        assert_steps_to(shown, "also at x.t()[3, 1]")

        traced = lab.output(6)
        expect(traced).to_contain_text("(B=1, heads=3, T=4, 2)".replace(" ", "\xa0"))
        traced.get_by_role("option").filter(has_text="weights = ").click()
        expect(selection(traced)).to_contain_text("softmax")
        traced.get_by_label("Open a box").select_option(index=1)
        expect(selection(traced)).to_contain_text("[0, 2, 3]")
        traced.get_by_role("button", name="model ›").click()
        expect(selection(traced)).to_contain_text("project: Linear")
        traced.get_by_role("button", name="Line 9 of an earlier cell").click()
        click_cell(traced, "T2")
        expect(selection(traced)).to_contain_text("[0, 2, 0]")

        expect(lab.output(8)).to_contain_text("[(9, 'reshape-scramble')]")

        click_cell(inside := lab.output(10), "104")
        expect(selection(inside)).to_contain_text("= 104")
        expect(inside).to_contain_text("einops/_backends.py")

        grids = lab.output(12)
        expect(grids.get_by_role("button", name="causal")).to_be_visible()
        before = selection(grids).inner_text()
        grids.get_by_role("button", name="Next element").click()
        expect(selection(grids)).not_to_have_text(before, use_inner_text=True)

        click_cell(cell := lab.output(15), "104")
        expect(selection(cell)).to_contain_text("= 104")

        click_cell(batch := lab.output(17), "23")
        expect(selection(batch)).to_contain_text("Y[1, 2, 0, 1] = 23")
        expect(lab.run(18)).to_contain_text("('NCHW', (1, 2, 0, 1))")
        lab.do("docmanager:save")

    cells = json.loads((folder / "example.ipynb").read_text("utf-8"))["cells"]
    saved = ["".join(cells[n]["outputs"][-1]["data"]["text/html"]) for n in (3, 6, 10, 12, 15, 17)]
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content("".join(saved))
        expect(page.get_by_role("img").filter(visible=True)).to_have_count(6)
        expect(page.get_by_text("Trap on line 9 of an earlier cell")).to_be_visible()


def test_an_output_lives_as_long_as_its_kernel_and_then_says_what_to_do(browser, folder):
    write_notebook(folder / "lives.ipynb", SHOW, SHOW, SLICE, 'e.expression = "X[1:3]"')
    with jupyterlab(browser, folder) as lab:
        lab.open("lives.ipynb")
        assert_steps_to(lab.run(0), "x[1] = 101")
        assert_steps_to(lab.run(0), "x[1] = 101")
        lab.do("notebook:duplicate-below")
        assert_steps_to(lab.output(1), "x[2] = 102")
        lab.do("notebook:delete-cell", 1)
        assert_steps_to(lab.output(0), "x[3] = 103")
        lab.do("notebook:move-cell-down")
        assert_steps_to(lab.output(1), "x[4] = 104")
        lab.do("notebook:run-all-cells")
        assert_steps_to(lab.output(2), "X[1, 1]")

        # No output needs the first, and a page that is loaded again shows the present state.
        for command, step in [("run-cell", 2), ("clear-cell-output", 3), ("delete-cell", 4)]:
            lab.do(f"notebook:{command}")
            lab.do("docmanager:save")
            lab.open("lives.ipynb")
            assert_steps_to(lab.output(1 if command == "delete-cell" else 2), f"X[1, {step}]")
        assert (folder / "lives.ipynb").stat().st_size < 100_000

        shown, sliced = lab.output(0), lab.output(1)
        lab.session("restartKernel()")
        expect(notice(shown)).to_contain_text(RUN_AGAIN)
        expect(shown.locator("[inert]")).to_have_count(1)
        assert_steps_to(lab.run(0), "x[1] = 101")
        expect(notice(sliced)).to_contain_text(RUN_AGAIN)
        lab.do("docmanager:save")
        lab.open("lives.ipynb")
        assert_steps_to(shown, "x[2] = 102")
        assert_still(sliced, RUN_AGAIN)

        lab.session("shutdown()")
        shown.hover()
        expect(notice(shown)).to_contain_text(RUN_AGAIN)
        lab.open("lives.ipynb")  # This starts a new kernel.
        assert_still(shown, RUN_AGAIN)
        assert_steps_to(lab.run(0), "x[1] = 101")


def test_an_output_waits_for_a_busy_kernel_and_opens_without_any(browser, folder):
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.1)"
    write_notebook(folder / "busy.ipynb", SHOW, wait)
    with jupyterlab(browser, folder) as lab:
        lab.open("busy.ipynb")
        shown = lab.output(0)
        lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        assert_still(shown, "Unless the kernel is busy")
        (folder / "go").touch()
        assert_steps_to(shown, "x[1] = 101")

        lab.do("docmanager:save")
        lab.session("shutdown()")
        lab.do("application:close")
        kernel = {"shouldStart": False, "canStart": True}
        options = {"path": "busy.ipynb", "kernelPreference": kernel}
        lab.page.evaluate("(o) => void jupyterapp.commands.execute('docmanager:open', o)", options)
        expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("No Kernel")
        assert_still(shown, RUN_AGAIN)


def test_a_server_without_pyviz_comms_gets_a_still_that_says_so(browser, folder):
    write_notebook(folder / "bare.ipynb", SHOW)
    with jupyterlab(browser, folder, f"--LabApp.labextensions_path={folder / 'none'}") as lab:
        lab.open("bare.ipynb")
        assert_still(lab.run(0), "install pyviz_comms where the server runs")


@pytest.mark.parametrize("before", ["", "import panel as pn; pn.extension(inline=True)"])
def test_the_manuals_panel_example_works_as_a_first_output(browser, folder, before):
    manual = (PROJECT / "docs/notebook.md").read_text("utf-8")
    [example] = [each for each in manual.split("```") if "pn.Column(" in each]
    example = "import tensor_explorer" + example.removeprefix("python")
    write_notebook(folder / "panel.ipynb", before, example, "pn.widgets.Button(label='Plain')")
    with jupyterlab(browser, folder) as lab:
        lab.open("panel.ipynb")
        lab.do("notebook:run-all-cells")
        click_cell(app := lab.output(1), "23")
        expect(app).to_contain_text("You chose (1, 2, 0, 1)")
        expect(lab.output(2).get_by_role("button", name="Plain")).to_be_visible()
        lab.do("docmanager:save")
        lab.open("panel.ipynb")
        click_cell(app, "12")
        expect(app).to_contain_text("You chose (0, 0, 1, 1)")


def test_an_output_is_live_in_the_classic_notebook(browser, folder):
    write_notebook(folder / "classic.ipynb", SHOW)
    with (
        serving(folder, "jupyter-nbclassic", *SERVER_OPTIONS) as address,
        offline_page(browser, address) as page,
    ):
        page.goto(f"{address}/notebooks/classic.ipynb?token=t")
        page.wait_for_function("window.Jupyter?.notebook?.kernel?.is_connected()")
        page.evaluate("Jupyter.notebook.execute_cells([0])")
        assert_steps_to(page.locator(".output").first, "x[1] = 101")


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
