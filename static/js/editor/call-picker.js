// A menu that chooses among the function calls or loop iterations in which the current line ran.
import { make } from "../page/dom.js";

export class CallPicker {
  #menu = make("select", { ariaLabel: "Call or turn" });
  #buttons = [
    make("button", { type: "button", className: "quiet", ariaLabel: "Previous call or turn" }, "‹"),
    make("button", { type: "button", className: "quiet", ariaLabel: "Next call or turn" }, "›"),
  ];
  element = make("span", { className: "call-picker", hidden: true }, this.#menu, ...this.#buttons);
  /** @type {RunDetails["occurrences"]} */ #shown;

  /** @param {(step: number) => void} choose */
  constructor(choose) {
    const menu = this.#menu;
    menu.onchange = () => choose(Number(menu.value));
    this.#buttons.forEach((button, isNext) => {
      button.onclick = () => {
        menu.selectedIndex = (menu.selectedIndex + (isNext ? 1 : menu.length - 1)) % menu.length;
        choose(Number(menu.value));
      };
    });
  }

  /** @param {RunDetails | null} details Null while the picture is not of this code. */
  show(details) {
    for (const control of [this.#menu, ...this.#buttons]) control.disabled = !details;
    if (!details) return;
    const { occurrences = [], step } = details;
    if (occurrences !== this.#shown)
      this.#menu.replaceChildren(
        ...occurrences.map(([number, label]) => new Option(label, `${number}`)),
      );
    this.#shown = occurrences;
    this.#menu.value = `${step}`;
    this.element.hidden = !occurrences.length;
  }
}
