// The explorer's form controls. Python writes their HTML, and this module sends their changes,
// keeps text that was refused, and shows why.
import morphdom from "morphdom";

import { find, findAll, make, on } from "../page/dom.js";

/**
 * Change an element's content in place, so that focus stays where it is.
 * @param {Element} element
 * @param {string} html
 * @param {(old: HTMLElement, fresh: HTMLElement) => boolean} [onBeforeElUpdated]
 */
export function morph(element, html, onBeforeElUpdated = (old, fresh) => !old.isEqualNode(fresh)) {
  morphdom(element, `<div>${html}</div>`, { childrenOnly: true, onBeforeElUpdated });
}

export class Controls {
  /** @type {Set<Element>} Fields whose text Python has not accepted yet. */ #unaccepted =
    new Set();
  /** @type {{ id: string, message: string } | null} */ #mistake = null;
  /** @type {Frame | null} */ #frame = null;
  /** Counts the examples that were opened, so that a late answer about an old one is ignored. */
  #example = 0;

  /** @param {(action: Action) => Promise<Result>} act */
  constructor(act) {
    const explorer = find(".explorer");
    on(explorer, "input", "[type=text], [type=number]", (field) => this.#unaccepted.add(field));
    on(explorer, "change", "[data-setting]", async (field) => {
      const [{ value }, example] = [field, this.#example];
      const { error } = await act({
        do: "set",
        settings: { [String(field.dataset.setting)]: value },
      });
      if (example !== this.#example) return; // Another example has been opened since.
      if (!error && field.value === value) this.#unaccepted.delete(field);
      this.showError(error, field.id);
    });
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
    morph(find(".controls"), frame.controls, (old, fresh) => {
      if (this.#unaccepted.has(old) && old instanceof HTMLInputElement) {
        const movedOn = old.defaultValue !== fresh.getAttribute("value") && !old.matches(":focus");
        if (movedOn && this.#mistake?.id === old.id) {
          this.#unaccepted.delete(old);
          this.#mistake = null;
        } else {
          /** @type {HTMLInputElement} */ (fresh).value = old.value;
        }
      }
      return true;
    });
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
   * Show an error under the field with this id, or else under all fields.
   * @param {string | undefined} message
   * @param {string} [id]
   */
  showError(message, id = "") {
    if (message) this.#mistake = { id, message };
    else if (!this.#mistake?.id || this.#mistake.id === id) this.#mistake = null;
    if (this.#frame) this.show(this.#frame);
    else this.#showMistake();
    find("#alert").textContent = message ?? "";
  }

  /** Drop refused text and its error, as when another example is opened. */
  forget() {
    this.#example++;
    this.#unaccepted.clear();
    this.#mistake = null;
  }

  #showMistake() {
    document.getElementById("mistake")?.remove();
    if (!this.#mistake) return;
    const sentence = make("p", { id: "mistake" }, this.#mistake.message);
    const field = document.getElementById(this.#mistake.id);
    field?.setAttribute("aria-invalid", "true");
    field?.setAttribute("aria-describedby", sentence.id);
    (field?.closest(".control-row") ?? find(".controls")).append(sentence);
  }
}
