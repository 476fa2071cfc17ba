// Shows a neural network as a tree of layers, under the editor. Child rows are made when opened.
import { make } from "../page/dom.js";
import { plain, shapeElement } from "./shapes.js";

const formatCount = (/** @type {number} */ number) => number.toLocaleString("en");

export class LayerTree {
  #summary = make("summary", {});
  #tree = make("div", {});
  element = make("details", { className: "layers", hidden: true }, this.#summary, this.#tree);
  /** @type {Map<HTMLElement, LayerRow>} */ #buttons = new Map();
  /** @type {RunDetails["layers"]} */ #shown;
  #step = 0;

  /** @param {(step: number) => void} choose */
  constructor(choose) {
    this.choose = choose;
  }

  /** @param {RunDetails | null} details Null while the picture is not of this code. */
  show(details) {
    this.#tree.inert = !details;
    if (!details) return;
    const { layers = [], step } = details;
    this.#step = step ?? 0;
    if (layers !== this.#shown) this.#build(layers);
    this.#shown = layers;
    this.#markCurrent();
  }

  /** @param {LayerRow[]} layers */
  #build(layers) {
    this.#buttons.clear();
    this.element.hidden = !layers.length;
    if (!layers.length) return this.#tree.replaceChildren();
    const { kind, parameters } = layers.reduce((a, b) => (b.parameters > a.parameters ? b : a));
    const largest = `${kind}, ${formatCount(parameters)} parameter${parameters === 1 ? "" : "s"}`;
    this.#summary.replaceChildren("Layers ", make("small", {}, largest));
    this.#tree.replaceChildren(this.#list(layers, 0));
  }

  /**
   * @param {LayerRow[]} rows
   * @param {number} depth
   * @returns {HTMLElement}
   */
  #list(rows, depth) {
    const items = rows.map((row) => {
      const item = make("li", {}, this.#button(row, depth));
      if (!row.rows.length) return item;
      const ariaLabel = `Layers in ${row.name || row.kind}`;
      const opener = make("button", { type: "button", className: "opener", ariaLabel });
      /** @type {HTMLElement | undefined} */
      let inner;
      const open = (/** @type {boolean} */ wanted) => {
        opener.ariaExpanded = `${wanted}`;
        if (wanted) inner ??= item.appendChild(this.#list(row.rows, depth + 1));
        if (inner) inner.hidden = !wanted;
      };
      opener.onclick = () => {
        open(opener.ariaExpanded === "false");
        this.#markCurrent();
      };
      item.prepend(opener);
      open(!depth && row === rows[0]);
      return item;
    });
    return make("ul", {}, ...items);
  }

  /**
   * @param {LayerRow} row
   * @param {number} depth
   */
  #button(row, depth) {
    const { name, kind, input, output, parameters, remark, step } = row;
    const isModel = !depth && input.length;
    const shapes = [input.length ? `from ${plain(input)}` : "", plain(output)].filter(Boolean);
    const facts = [shapes.join(" to "), `${formatCount(parameters)} parameters`, remark];
    const title = [`${name} ${kind}`.trim(), ...facts].filter(Boolean).join(", ");
    const button = make(
      "button",
      { type: "button", className: "layer", title, disabled: !step },
      make("span", {}, make("b", {}, name), ` ${kind} `, make("i", {}, remark)),
      shapeElement(isModel ? [...input, " → ", ...output] : output),
      make("small", {}, parameters ? formatCount(parameters) : ""),
    );
    button.onclick = () => step && this.choose(step);
    this.#buttons.set(button, row);
    return button;
  }

  /** Highlight the layers that contain the step on screen. */
  #markCurrent() {
    for (const [button, { steps }] of this.#buttons)
      button.ariaCurrent = steps[0] <= this.#step && this.#step < steps[1] ? "true" : null;
  }
}
