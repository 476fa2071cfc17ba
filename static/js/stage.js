// The picture and the readout: SVG from build time at first, then the live Panel app.
import { find, make } from "./dom.js";

const GLIDE_MS = 420;
const TONES = ["paper", "well", "ink", "muted", "accent", "on-cell", "flag"];
const AXIS_TONES = [0, 1, 2, 3, 4, 5].map((number) => `axis-${number}`);

/** The theme's colours by name, for the canvas and for saved files, which cannot read CSS. */
export function palette() {
  const probe = find(".ruler");
  const colours = [...TONES, ...AXIS_TONES].map((tone) => {
    probe.style.color = `var(--${tone})`;
    return [tone, getComputedStyle(probe).color];
  });
  return /** @type {Record<string, string>} */ (Object.fromEntries(colours));
}

export class Stage {
  element = find(".stage");
  live = false;
  /** @type {any} The Bokeh document's root view. */ #view = null;
  /** @type {HTMLElement | null} */ #host = null;
  /** @type {(() => void) | null} */ #endGlide = null;

  /** What Python needs to know to draw a picture that fills the stage. */
  viewport() {
    const ruler = find(".ruler");
    const form = getComputedStyle(ruler).getPropertyValue("--form").trim();
    return { form, width: ruler.getBoundingClientRect().width || 760, palette: palette() };
  }

  /**
   * Where a click fell, in units of the picture's width.
   * @param {MouseEvent} event
   */
  place(event) {
    const { left, top, width } = find(".ruler").getBoundingClientRect();
    return { across: (event.clientX - left) / width, down: (event.clientY - top) / width };
  }

  /** @param {StillFrame} frame */
  showStill({ wide, narrow, readout }) {
    find(".still", this.element).innerHTML =
      `<div class="wide">${wide}</div><div class="narrow">${narrow}</div>${readout}`;
  }

  /** @param {Reply} reply */
  async update({ document: whole, patch }) {
    if (whole) await this.#embed(whole);
    else if (patch?.events.length) this.#patch(patch);
  }

  /** Put the live app in the place of whatever was there, in one step, so that nothing jumps. */
  reveal() {
    if (!this.#host?.classList.contains("arriving")) return;
    for (const old of this.element.querySelectorAll(".still, .live:not(.arriving)")) old.remove();
    this.#host.classList.remove("arriving");
    this.live = true;
  }

  /** @param {any} doc */
  async #embed(doc) {
    // A canvas keeps whichever font it had when it was drawn.
    const fonts = ["400", "700"].map((weight) =>
      document.fonts.load(`${weight} 12px "JetBrains Mono"`),
    );
    await Promise.allSettled(fonts);
    this.element.querySelector(".arriving")?.remove();
    this.#host = make("div", { className: "live arriving" });
    this.element.append(this.#host);
    Bokeh.logger.set_level("warn");
    const old = this.#view;
    const views = await Bokeh.embed.embed_item({ doc, root_id: doc.roots[0].id }, this.#host);
    [this.#view] = views.roots;
    this.#view.model.children[1].stylesheets = [find("#readout-style").textContent];
    await this.#view.ready;
    if (old) {
      Bokeh.documents.splice(Bokeh.documents.indexOf(old.model.document), 1);
      old.remove();
    }
  }

  /** @param {object} patch */
  #patch(patch) {
    this.#endGlide?.();
    const { document: doc } = this.#view.model;
    const cells = doc.get_model_by_name("cells");
    /** @type {Map<string, number[]>} */
    const before = new Map();
    cells.data.key.forEach((/** @type {string} */ key, /** @type {number} */ row) => {
      if (key) before.set(key, [cells.data.x[row], cells.data.y[row]]);
    });
    doc.apply_json_patch(patch);
    if (this.live && !matchMedia("(prefers-reduced-motion: reduce)").matches) {
      this.#glide(cells, doc.get_model_by_name("rings"), before);
    }
  }

  /**
   * Move cells from where they were to where they now are. The selection's ring rides along.
   * @param {any} cells
   * @param {any} rings
   * @param {Map<string, number[]>} before
   */
  #glide(cells, rings, before) {
    /** @type {{ column: number[], row: number, end: number, distance: number }[]} */
    const moves = [];
    const { x, y, key } = cells.data;
    for (let row = 0; row < key.length; row++) {
      const [oldX, oldY] = before.get(key[row]) ?? [x[row], y[row]];
      if (oldX === x[row] && oldY === y[row]) continue;
      const move = (
        /** @type {number[]} */ column,
        /** @type {number} */ at,
        distance = oldY - y[row],
      ) => moves.push({ column, row: at, end: column[at], distance });
      move(x, row, oldX - x[row]);
      move(y, row);
      for (let ring = 0; ring < rings.data.x.length; ring++) {
        if (rings.data.x[ring] !== x[row] || rings.data.y[ring] !== y[row]) continue;
        move(rings.data.x, ring, oldX - x[row]);
        move(rings.data.y, ring);
      }
    }
    if (!moves.length) return;

    const draw = (/** @type {number} */ remaining) => {
      for (const { column, row, end, distance } of moves) column[row] = end + distance * remaining;
      cells.change.emit();
      rings.change.emit();
    };
    const started = performance.now();
    let request = 0;
    const end = (this.#endGlide = () => {
      cancelAnimationFrame(request);
      this.#endGlide = null;
      draw(0);
    });
    const advance = () => {
      const time = (performance.now() - started) / GLIDE_MS;
      if (time >= 1) return end();
      draw((1 + Math.cos(Math.PI * time)) / 2);
      request = requestAnimationFrame(advance);
    };
    advance();
  }
}
