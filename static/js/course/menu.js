// The Lessons menu, with the learner's progress in each lesson and "Clear my progress".
import { find, findAll, listen, on } from "../page/dom.js";
import { drafts } from "./saving/drafts.js";
import { clearProgress, progress, sharedStore } from "./saving/progress.js";
import { downloadButton } from "./saving/unsaved-work.js";

export function showProgress() {
  const { solved } = progress();
  for (const tally of findAll("[data-exercises]")) {
    /** @type {string[]} */
    const keys = JSON.parse(String(tally.dataset.exercises));
    const done = keys.filter((key) => key in solved).length;
    tally.textContent = keys.length ? `${done} of ${keys.length} solved` : "";
    tally.style.setProperty("--done", `${(100 * done) / keys.length}%`);
    tally.classList.toggle("complete", done === keys.length);
  }
}

/** @param {boolean} isArmed Whether the next press of "Clear my progress" erases. */
function askToConfirmClear(isArmed) {
  const [button, warning] = [find("#clear-progress"), find("#clear-warning")];
  button.classList.toggle("armed", isArmed);
  button.textContent = isArmed ? "Press again to erase answers and code" : "Clear my progress";
  if (!isArmed) return warning.replaceChildren();
  warning.replaceChildren(
    "This erases your marks, your answers, and all your code from the lessons and the " +
      `playground (${drafts().length} in “My code”), whichever tab you wrote it in.`,
    downloadButton(),
  );
  warning.scrollIntoView({ block: "nearest" });
}

/** @param {() => void} onCleared */
export function enableMenu(onCleared) {
  const close = () => {
    for (const menu of findAll("details.menu[open]")) {
      menu.removeAttribute("open");
      if (menu.querySelector(".armed")) askToConfirmClear(false);
    }
  };
  listen("progress", showProgress);
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("details.menu")) || target.closest("a"))
      close();
  });
  on(document, "keydown", "details.menu", (menu, { key }) => {
    if (key !== "Escape") return;
    close();
    menu.querySelector("summary")?.focus();
  });
  // A second press confirms, since a frame may not be allowed to show confirm().
  on(document, "click", "#clear-progress", (button) => {
    const isConfirmed = button.matches(".armed");
    askToConfirmClear(!isConfirmed);
    if (!isConfirmed) return;
    for (const [key] of sharedStore.unreadable()) sharedStore.deleteUnreadable(key);
    clearProgress();
    onCleared();
  });
  showProgress();
}
