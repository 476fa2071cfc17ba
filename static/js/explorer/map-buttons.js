// The unseen buttons over the boxes of a model's map, for pointers, keys and screen readers.
import { find, findAll, make, on } from "../page/dom.js";
import { morph } from "./controls.js";

/** @type {Record<string, (place: number, count: number) => number>} */
const MOVES = {
  ArrowDown: (place) => place + 1,
  ArrowRight: (place) => place + 1,
  ArrowUp: (place) => place - 1,
  ArrowLeft: (place) => place - 1,
  Home: () => 0,
  End: (_, count) => count - 1,
};

export class MapButtons {
  #element = make("div", { className: "map-buttons" });
  #html = "";
  /** Whether the focus is to follow into the next picture, since its own button may go. */
  #isFollowed = false;

  /** @param {(action: Action) => void} act */
  constructor(act) {
    const explorer = find(".explorer");
    find(".picture").append(this.#element);
    on(explorer, "click", "[data-box]", ({ dataset, parentElement: map }) =>
      act({ do: "open_box", block: map?.dataset.block, box: Number(dataset.box) }),
    );
    on(explorer, "click", "[data-box], #breadcrumb button, #breadcrumb ~ * button", () => {
      this.#isFollowed = true;
    });
    on(explorer, "keydown", "[data-box]", (button, event) => {
      if (!(event.key in MOVES) || event.altKey) return;
      event.preventDefault();
      const all = findAll("[data-box]");
      all[MOVES[event.key](all.indexOf(button), all.length)]?.focus();
    });
    on(explorer, "focusin", "[data-box]", (button) => {
      for (const each of findAll("[data-box]")) each.tabIndex = each === button ? 0 : -1;
    });
    on(explorer, "keydown", "[data-box], [role=grid]", (_, event) => {
      const back = event.key === "Backspace" && findAll("#breadcrumb button").at(-1);
      if (back) back.click();
    });
  }

  /** @param {string} html It is empty unless a map is on show. */
  show(html) {
    if (html !== this.#html) morph(this.#element, (this.#html = html));
    if (!this.#isFollowed) return;
    this.#isFollowed = false;
    const next = findAll('[data-box][tabindex="0"], #grid-output, [role=grid]');
    const active = document.activeElement;
    if (active === document.body || active?.closest(".explorer"))
      (next.find(({ id }) => id === "grid-output") ?? next[0])?.focus({ preventScroll: true });
  }
}
