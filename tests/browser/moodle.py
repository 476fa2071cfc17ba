"""Drives a SCORM package in moodle_stand_in.js, without starting Python."""

from pathlib import Path

from playwright.sync_api import expect

KEY = "tensor-explorer:/package/"
_WATCH = 'addEventListener("tensor:step", () => (window.hasShownAStep = true), true)'
_OPEN = """async ([student, mode, package]) => {
  const manifest = await (await fetch(`${package}imsmanifest.xml`)).text();
  document.querySelector("iframe")?.remove();
  moodle.masteryScore = manifest.match(/<adlcp:masteryscore>(\\d+)/)?.[1] ?? "";
  moodle.launch(student, mode ?? undefined);
  document.body.innerHTML = `<iframe src="${package}index.html" width=1200 height=680></iframe>`;
}"""
_SOLVE = """([key, exercises]) => {
  const progress = JSON.parse(localStorage[key]);
  for (const exercise of exercises) progress.solved[exercise] = true;
  localStorage[key] = JSON.stringify(progress);
  document.dispatchEvent(new CustomEvent("tensor:progress"));
}"""


class Moodle:
    def __init__(self, page, address):
        self.page = page
        page.add_init_script(_WATCH)
        page.goto(address)
        page.add_script_tag(path=Path(__file__).with_name("moodle_stand_in.js"))

    @property
    def frame(self):
        return self.page.frames[-1]

    def set(self, **settings):
        self.page.evaluate("settings => { Object.assign(moodle, settings) }", settings)

    def launch(self, student="ada", mode=None, package="package/"):
        self.page.evaluate(_OPEN, [student, mode, package])
        self._wait_for_a_step()

    def reload(self, by="location.reload()"):
        with self.frame.expect_navigation():
            self.frame.evaluate(f"setTimeout(() => {{ {by} }})")
        self._wait_for_a_step()

    def _wait_for_a_step(self):
        self.page.wait_for_function("frames[0].hasShownAStep")

    def leave(self):
        self.page.evaluate("document.querySelector('iframe').remove()")

    def solve(self, *exercises):
        """Mark these exercises as solved for the student Ada, as a right answer does."""
        self.frame.evaluate(_SOLVE, [f"{KEY}:ada", [f"lesson-v1/{each}" for each in exercises]])

    def value(self, name, student="ada"):
        """The value of a SCORM field that has reached the LMS's server."""
        return self.page.evaluate("moodle.attempts")[student].get(f"cmi.{name}")

    def storage(self):
        return self.page.evaluate("[{ ...localStorage }, { ...sessionStorage }]")

    @property
    def answer(self):
        return self.frame.get_by_label("Your answer")

    def shows(self, solved, answer="", notice=""):
        expect(self.frame.locator(".exercise.solved")).to_have_count(solved)
        expect(self.answer).to_have_value(answer)
        notices = self.frame.locator("#notices [data-topic=platform]")
        if notice:
            expect(notices).to_contain_text(notice)
        else:
            expect(notices).to_have_count(0)
