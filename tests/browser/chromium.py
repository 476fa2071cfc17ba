"""Finds Chromium for the browser tests. Run as a module, it installs one where it may."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
ADVICE = """The browser tests need Chromium, and it could not be installed from here. Do one of:
  sudo apt-get install chromium
  .venv/bin/playwright install chromium
  set CHROMIUM to the path of a Chrome or Chromium that you have"""


def find_chromium(playwright):
    candidates = [os.environ.get("CHROMIUM"), *map(shutil.which, NAMES)]
    candidates.append(playwright.chromium.executable_path)
    return next((path for path in candidates if path and Path(path).is_file()), None)


def launch(playwright):
    """Start Chromium. Its headless shell has no user interface to build for each new window."""
    shell = None if os.environ.get("CHROMIUM") else shutil.which("chromium-headless-shell")
    path = shell or find_chromium(playwright)
    assert path, ADVICE
    return playwright.chromium.launch(executable_path=path)


def main():
    installers = [[[sys.executable, "-m", "playwright", "install", "chromium"]]]
    if shutil.which("apt-get") and os.geteuid() == 0:
        install = ["apt-get", "install", "-y", "chromium", "chromium-headless-shell"]
        installers.insert(0, [["apt-get", "update"], install])
    with sync_playwright() as playwright:
        while not find_chromium(playwright):
            if not installers:
                sys.exit(ADVICE)
            print("Installing Chromium ...", flush=True)
            for command in installers.pop(0):
                subprocess.run(command, check=False)


if __name__ == "__main__":
    main()
