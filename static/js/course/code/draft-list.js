// The dialog "My code", in which the learner finds, opens and deletes earlier code.
import { find, findAll, listen, make, on } from "../../page/dom.js";
import { PLAYGROUND, deleteDraft, drafts, labelOf } from "../saving/drafts.js";
import { updateProgress, sharedStore } from "../saving/progress.js";

/**
 * @typedef {object} Opener The editor from which the list was opened.
 * @property {string} text
 * @property {string} place The playground, or the key of an exercise or of a step's code.
 * @property {(text: string) => void} onPick
 */

/**
 * @param {string} name
 * @param {(button: HTMLElement) => void} act
 */
function makeButton(name, act, className = "quiet") {
  const button = make("button", { type: "button", className }, name);
  button.addEventListener("click", () => act(button));
  return button;
}

/**
 * @param {string} title
 * @param {string} note
 * @param {string} text
 * @param {HTMLElement[]} actions
 */
function row(title, note, text, ...actions) {
  const summary = make("summary", {}, make("code", {}, title), make("small", {}, note));
  const details = make("details", {}, summary, make("pre", { tabIndex: 0 }, text));
  return make("li", {}, details, make("span", {}, ...actions));
}

/**
 * @param {import("../saving/drafts.js").Draft} draft
 * @param {Opener} opener
 * @param {HTMLDialogElement} dialog
 */
function draftRow(draft, opener, dialog) {
  const { text, time, place, isOwn } = draft;
  const origin = place === PLAYGROUND ? !isOwn && "edited example or link" : place;
  const date =
    time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const describe = /** @type {const} */ ([
    labelOf(text),
    [date, origin].filter(Boolean).join(" · "),
    text,
  ]);
  if (text === opener.text) return row(...describe, make("small", {}, "In the editor"));

  /** @type {(() => void) | null} */
  let undo = null;
  const pick = () => {
    dialog.close();
    opener.onPick(text);
  };
  const open = makeButton("Open", pick, "tinted");
  const remove = makeButton("Delete", (button) => {
    undo = undo ? (undo(), null) : deleteDraft(draft);
    button.textContent = undo ? "Undo" : "Delete";
    open.disabled = Boolean(undo);
  });
  return row(...describe, open, remove);
}

/** @param {[string, string]} unreadable The key and the text of damaged saved data. */
function unreadableRow([key, text]) {
  const remove = makeButton("Delete", (button) => {
    if (button.classList.toggle("armed")) return void (button.textContent = "Delete for good");
    sharedStore.deleteUnreadable(key);
    updateProgress();
    button.closest("li")?.remove();
    find("#drafts .close").focus();
  });
  return row("Unreadable data", "It was set aside.", text, remove);
}

/** @param {Opener} opener */
function openList(opener) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#drafts");
  // This editor's own come first.
  const rank = (/** @type {{ place: string }} */ { place }) => Number(place !== opener.place);
  const all = drafts().sort((one, other) => rank(one) - rank(other));
  find("ol", dialog).replaceChildren(
    ...sharedStore.unreadable().map(unreadableRow),
    ...all.map((draft) => draftRow(draft, opener, dialog)),
  );
  Object(find("[type=search]", dialog)).value = "";
  dialog.showModal();
}

/**
 * Make the button "My code", which shows only when the list has something for this editor.
 * @param {Opener} opener
 * @param {AbortSignal} signal
 */
export function listButton(opener, signal) {
  const button = makeButton("My code", () => openList(opener), "open-drafts quiet");
  const update = () => {
    const isOffered =
      opener.place === PLAYGROUND
        ? drafts().length || sharedStore.unreadable().length
        : drafts().some(({ place, text }) => place === opener.place && text !== opener.text);
    button.hidden = !isOffered;
  };
  button.hidden = true;
  listen("progress", update, signal);
  addEventListener("storage", update, { signal });
  return { button, update };
}

export function enableDraftSearch() {
  on(document, "input", "#drafts [type=search]", ({ value }) => {
    for (const entry of findAll("#drafts li"))
      entry.hidden = !find("details", entry)
        .textContent?.toLowerCase()
        .includes(value.toLowerCase());
  });
}
