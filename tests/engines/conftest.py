"""Firefox and WebKit, driven through WebDriver. `make integration` runs these tests."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from selenium import webdriver

from tests.conda import conda_environment
from tests.engines.driving import Driver


@contextmanager
def firefox(downloads):
    browser = shutil.which("firefox-esr") or shutil.which("firefox")
    assert browser, "Firefox must be on the PATH."
    driver = shutil.which("geckodriver") or conda_environment("geckodriver") / "bin/geckodriver"
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    with webdriver.Firefox(options, webdriver.FirefoxService(str(driver))) as opened:
        yield opened


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def webkit(downloads):
    """WebKitGTK has no headless mode, so it gets a screen of its own."""
    browser = next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser"), None)
    assert browser and shutil.which("Xvfb"), "Install Debian's webkit2gtk-driver and xvfb."
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with ExitStack() as stack:
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24"]
        screen = stack.enter_context(running(command, stdout=subprocess.PIPE))
        environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
        stack.enter_context(running(["WebKitWebDriver", f"--port={port}"], env=environment))
        for _ in range(100):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        options = webdriver.WebKitGTKOptions()
        options.binary_location = str(browser)
        options.add_argument("--automation")
        yield stack.enter_context(webdriver.Remote(f"http://127.0.0.1:{port}", options=options))


@pytest.fixture(scope="module", params=[firefox, webkit])
def driver(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("downloads")) as browser:
        browser.set_window_size(1280, 820)
        yield Driver(browser)
