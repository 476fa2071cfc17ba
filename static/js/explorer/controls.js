// The explorer's form controls. Python writes their HTML, and this module sends their changes,
// and shows the texts that Python refused, with the reasons.
import morphdom from "morphdom";

import { find, findAll, listen, make, on } from "../page/dom.js";

/**
 * Change an element's content in place, so that focus stays where it is.
 * @param {Element} element
 * @param {string} html
 * @param {(old: HTMLElement, fresh: HTMLElement) => boolean} [onBeforeElUpdated]
 */
export function morph(element, html, onBeforeElUpdated = (old, fresh) => !old.isEqualNode(fresh)) {
  morphdom(element, `<div>${html}</div>`, { childrenOnly: true, onBeforeElUpdated });
}

const TEXT_FIELD = "[data-setting][type=text]";

export class Controls {
  /** @type {Set<Element>} Fields with an edit that Python has yet to answer. */ #edited =
    new Set();
  /** The error of the last button, menu or click. */ #error = "";
  /** @type {Frame | null} */ #frame = null;
  /** Counts the examples that were opened, so that a late answer about an old one is ignored. */
  #example = 0;

  /** @param {(action: Action) => Promise<Result>} act */
  constructor(act) {
    const explorer = find(".explorer");
    /** @type {Element | null} The field with an edit that has not been sent. */
    let unsent = null;
    on(explorer, "input", TEXT_FIELD, (field) => this.#edited.add((unsent = field)));
    on(explorer, "change", "[data-setting]", async (field) => {
      const [{ value, dataset }, example] = [field, this.#example];
      if (field === unsent) unsent = null;
      const { error } = await act({ do: "fill", name: dataset.setting, text: value });
      if (example !== this.#example) return; // Another example has been opened since.
      if (field.value === value) this.#edited.delete(field);
      this.showError(error, field.matches(TEXT_FIELD));
    });
    // An edit that the learner undid again fires no change event.
    on(explorer, "focusout", TEXT_FIELD, (field) => field === unsent && this.#edited.delete(field));
    // Line numbers come and go as the editors hear of a frame, which changes the cards' widths.
    listen("frame", () => requestAnimationFrame(() => this.#scrollToCard()));
    on(explorer, "input", "[data-axis]", ({ dataset, value }) => {
      act({ do: "slide", block: dataset.block, axis: Number(dataset.axis), to: Number(value) });
    });
    on(explorer, "click", "[data-settings]", async (button) => {
      this.forget();
      const settings = JSON.parse(String(button.dataset.settings));
      this.showError((await act({ do: "set", settings })).error);
    });
  }

  /** @param {Frame} frame */
  show(frame) {
    this.#frame = frame;
    const wasInCards = document.activeElement?.closest(".cards");
    // Tab selects the next field's text, which the answer to the last field may then change.
    const { activeElement: box } = document;
    const isSelected =
      box instanceof HTMLInputElement &&
      !box.selectionStart &&
      box.selectionEnd === box.value.length;
    morph(find(".controls"), frame.controls, (old, fresh) => {
      if (fresh instanceof HTMLInputElement && fresh.matches(TEXT_FIELD)) {
        const refused = frame.refused?.[String(fresh.dataset.setting)];
        if (this.#edited.has(old)) fresh.value = /** @type {HTMLInputElement} */ (old).value;
        else if (refused) fresh.value = refused.text;
      }
      if (old.matches("details[open]")) fresh.toggleAttribute("open", true);
      return true;
    });
    if (isSelected && box.closest(".questions")) box.select();
    this.#showMistake();
    this.#scrollToCard();
    // The row may now hold other cards, and the arrow keys go on from the chosen one.
    if (wasInCards) findAll(".cards :checked")[0]?.focus({ preventScroll: true });
  }

  /** Keep the chosen one of a long row of cards in view, without scrolling the page. */
  #scrollToCard() {
    const card = document.querySelector(".cards :checked")?.parentElement;
    const row = card?.parentElement;
    if (!card || !row) return;
    const least = card.offsetLeft + card.offsetWidth - row.clientWidth;
    row.scrollLeft = Math.min(Math.max(row.scrollLeft, least), card.offsetLeft);
  }

  /**
   * Announce an action's error, or clear the one before.
   * @param {string | undefined} message
   * @param {boolean} [isOfField] A field's error is in the frame, for as long as it holds.
   */
  showError(message = "", isOfField = false) {
    this.#error = isOfField ? "" : message;
    if (this.#frame) this.show(this.#frame);
    else this.#showMistake();
    find("#alert").textContent = message;
    // On a phone the controls scroll. `scrollIntoView` would move an embed's host page too.
    const [controls, shown] = [find(".controls"), message && document.getElementById("mistake")];
    if (!shown) return;
    const below = shown.getBoundingClientRect().bottom - controls.getBoundingClientRect().bottom;
    controls.scrollTop += Math.max(below, 0);
  }

  /** Drop typed text and errors, as when another example is opened. */
  forget() {
    this.#example++;
    this.#edited.clear();
    this.#error = "";
  }

  #showMistake() {
    document.getElementById("mistake")?.remove();
    const refused = Object.entries(this.#frame?.refused ?? {});
    const fields = refused.map(([name]) => find(`#set-${name}`));
    const reasons = refused.map(([, { message }], number) => {
      fields[number].setAttribute("aria-invalid", "true");
      fields[number].setAttribute("aria-describedby", "mistake");
      const label = fields[number].previousSibling?.textContent?.replace(/ =$/, "");
      return refused.length > 1 || this.#error ? `${label}: ${message}` : message;
    });
    const text = [this.#error, ...reasons].join(" ").trim();
    const row = fields[0]?.closest(".control-row") ?? find(".controls");
    if (text) row.append(make("p", { id: "mistake" }, text));
  }
}
