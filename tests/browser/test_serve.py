"""`tensor-explorer serve` reloads an author's page when a lesson is saved."""

import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tensor_explorer.cli import main
from tests.browser.framing import withhold_python


def test_pages_reload_on_save_and_outlive_mistakes(visitor, tmp_path):
    assert main(["new", str(tmp_path)]) == 0
    [lesson] = tmp_path.glob("*.md")
    good = lesson.read_text("utf-8")
    lesson.write_text("<b>No title</b>", "utf-8")
    page = visitor().page
    withhold_python(page)
    mistake = page.locator(".mistake-in-lesson")

    command = [Path(sys.executable).with_name("tensor-explorer"), "serve", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
            expect(mistake).to_contain_text(f"{lesson.name}:1: start with the title")

            lesson.write_text(good, "utf-8")
            page.get_by_role("button", name="Next", exact=True).click()
            expect(page.locator(".current h2")).to_have_text("Try it in code")

            lesson.write_text(good.replace("[1 4]", "<i>[1 5]</i>"), "utf-8")
            expect(mistake).to_contain_text("-<i>[1 5]</i>")
            expect(page.locator(".current h2")).to_have_text("Try it in code")

            lesson.write_text(good.replace("Try it in code", "À vous"), "utf-8")
            expect(page.locator(".current h2")).to_have_text("À vous")
            expect(mistake).to_be_hidden()
        finally:
            server.terminate()
