// Handles the buttons that edit the code and run it again: a fix of a likely bug, and a form that
// adds lines.
import { on } from "../page/dom.js";
import { playgroundState, showBusy } from "./code/code-field.js";
import { Lesson } from "./lesson/lesson.js";

/**
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("./router.js").Router} router
 */
export function enableFixes(explorer, router) {
  /**
   * @param {string} ran The code that the edit is for. An editor with any other text is left alone.
   * @param {Parameters<Editor["replace"]>} edit
   * @param {boolean | undefined} untrusted
   */
  function editAndRun(ran, edit, untrusted) {
    const [{ frame }, { page }] = [explorer, router];
    if (!frame || !page) return;
    const fields = page instanceof Lesson ? [...page.blocks, ...page.exercises] : [page];
    const code = fields
      .map((each) => each.code)
      .find((each) => each?.element.offsetParent && each.isDrawn && each.text === ran);
    if (!code?.replace(...edit)) return;
    // Accepting one edit is no consent to run the rest of a link's code without its checks.
    if (!untrusted) code.onRun();
    else if (page instanceof Lesson)
      explorer.showState(playgroundState(code.takeForRun(), frame), { trusted: false });
    else page.run(false);
  }

  on(document, "click", ".fix [data-edit]", ({ dataset }) => {
    const { frame } = explorer;
    if (frame)
      editAndRun(frame.settings.code, JSON.parse(String(dataset.edit)), frame.details.untrusted);
  });

  // Leaving a field may change the form's height, which would move the button from under a press.
  on(document, "mousedown", ".questions button", (_, event) => event.preventDefault());
  on(document, "submit", ".questions", async (form, event) => {
    event.preventDefault();
    const button = /** @type {HTMLElement} */ (form.querySelector("button"));
    if (!button.offsetParent) return;
    button.focus(); // The field that had the focus now sends its text, ahead of the request.
    const reply = await showBusy(button, explorer.act({ do: "submit" }));
    if (reply.edit) return editAndRun(reply.code, reply.edit, reply.untrusted);
    explorer.controls.showError(reply.error, Boolean(reply.field));
    document.getElementById(`set-${reply.field}`)?.focus();
  });
}
