// The stage is the area with the picture and the readout (the text that explains it). It shows a
// still (SVG from build time) at first, then SVG from Python, and at last the live Panel view.
import { morph } from "./controls.js";
import { find, make, sleep } from "../page/dom.js";
import { animateChange } from "./animation.js";
import { SyncedDocument } from "./synced-document.js";

const page = document.documentElement;
const FORMS = /** @type {const} */ (["narrow", "medium", "wide"]);
const COLOURS = ["paper", "well", "edge", "ink", "muted", "accent", "on-cell", "flag", "wrong"];
const AXIS_COLOURS = [0, 1, 2, 3, 4, 5].map((number) => `axis-${number}`);

/** @type {Record<string, Record<string, string>>} A cache of each theme, by its text colour. */
const palettes = {};

/** The theme's colours by name, for the canvas and for saved files, which cannot read CSS. */
export function palette() {
  const probe = find("#alert");
  const colourOf = (/** @type {string} */ name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  return (palettes[getComputedStyle(document.body).color] ??= Object.fromEntries(
    [...COLOURS, ...AXIS_COLOURS].map((name) => [name, colourOf(name)]),
  ));
}

export class Stage {
  element = find(".stage");
  /** The box that holds the picture and its axis pickers. */
  box = find(".box");
  /** Whether the picture is Python's, and no longer one from build time. */
  isAnswered = false;
  /** Whether the Panel panes are on show. */
  isLive = false;
  /** @type {Reply["drawn"]} */ #drawn;
  #isEmbedded = false;
  #picture = new SyncedDocument(find(".picture"));
  #readout = new SyncedDocument(find(".words"));
  #endAnimation = () => {};

  constructor() {
    const interrupt = () => this.element.classList.remove("opening");
    for (const type of ["click", "keydown"]) addEventListener(type, interrupt, { once: true });
    new ResizeObserver(() => this.#letKeysScroll()).observe(this.box);
  }

  /** The form, or size class, that suits the box's width. */
  form() {
    return this.#cssForm("--form");
  }

  /**
   * Read a form from CSS, which chooses it so that the first paint needs no script.
   * @param {"--form" | "--still"} property
   */
  #cssForm(property) {
    return getComputedStyle(this.#picture.parent).getPropertyValue(property).trim() || "wide";
  }

  /** The form of the picture from build time that the learner sees, or "" if there is none. */
  stillOnShow() {
    return this.isAnswered || page.matches(".awaited") ? "" : this.#cssForm("--still");
  }

  /** Hide the still, since it shows other settings. early.js does this when a link is opened. */
  showPlaceholder() {
    page.classList.toggle("awaited", !this.isAnswered);
  }

  /** Fade the picture, to show that input is waiting for Python. */
  fade() {
    this.element.classList.add("behind");
  }

  /** Undo `fade` and `showPlaceholder`, now that the picture is up to date. */
  #setCurrent() {
    this.element.classList.remove("behind");
    page.classList.remove("awaited");
  }

  /** The space that Python may draw in, or null while the explorer is hidden. */
  availableSize() {
    const { clientWidth: width, clientHeight: height } = this.box;
    const pickers = parseFloat(getComputedStyle(this.box).getPropertyValue("--pickers"));
    return width && height ? { size: [width, height], pickers, form: this.form() } : null;
  }

  /**
   * Where a click fell, in units of the picture's width, if it was on the picture.
   * @param {MouseEvent} event
   */
  clickPosition({ clientX, clientY, target }) {
    const svg = target instanceof SVGElement && (target.ownerSVGElement ?? target);
    if (svg instanceof SVGSVGElement) {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
        svg.getScreenCTM()?.inverse(),
      );
      const { width } = svg.viewBox.baseVal;
      const still = svg.closest(".still") ? this.#cssForm("--still") : "";
      return { across: x / width, down: y / width, still };
    }
    if (!(target instanceof Element && target.closest(".picture .live"))) return null;
    const { left, top, width } = this.#picture.view.el.getBoundingClientRect();
    return { across: (clientX - left) / width, down: (clientY - top) / width };
  }

  /** @param {StillFrame} frame */
  showStill(frame) {
    this.#setCurrent();
    const pictures = FORMS.map((form) => `<div class="${form}">${frame[form]}</div>`);
    morph(find(".picture .still"), pictures.join(""));
    find(".words .still").innerHTML = frame.readout;
    this.element.classList.toggle("remarks-first", frame.remarksFirst);
    this.#letKeysScroll();
  }

  /**
   * Store Python's reply, for `showReadout` and `showPicture`. It does not wait for Panel to draw.
   * @param {Reply} reply
   * @param {() => void} onEmbedded Called once new Panel documents are ready to replace the SVG.
   */
  receive({ picture, readout, drawn }, onEmbedded) {
    this.#drawn = drawn;
    if (!picture || picture.document) this.#leaveLive();
    if (picture?.document) this.#embed(picture.document, readout?.document).then(onEmbedded);
    this.#picture.hold(picture);
    this.#readout.hold(readout);
  }

  /** @param {unknown[]} documents The picture's and the readout's. */
  async #embed(...documents) {
    const parts = [this.#picture, this.#readout];
    await Promise.all([
      ...parts.map((part, number) => part.embed(documents[number])),
      // A canvas keeps whichever font it had when it was drawn.
      Promise.allSettled(
        ["400", "700"].map((weight) => document.fonts.load(`${weight} 12px "JetBrains Mono"`)),
      ),
    ]);
    if (!this.#readout.view) return; // The worker has been replaced since.
    this.#readout.view.model.stylesheets = [find("#readout-style").textContent];
    await this.#readout.view.ready;
    // A click would be lost if what is under the pointer changed in the middle of it.
    while (this.element.matches(":active")) await sleep(50);
    this.#isEmbedded = Boolean(this.#picture.view);
  }

  /** @param {Frame} frame */
  showReadout({ remarksFirst }) {
    this.element.classList.toggle("remarks-first", remarksFirst);
    if (this.#isEmbedded) {
      this.#readout.update();
      if (!this.isLive) this.#readout.reveal();
    } else if (this.#drawn) {
      this.#container(this.#readout, "still").innerHTML = this.#drawn.readout;
    }
  }

  /** @param {number} [focus] The share of the picture's height that must be in view. */
  showPicture(focus = 0) {
    const { view, parent } = this.#picture;
    this.#endAnimation();
    if (!this.#isEmbedded) this.#showSvg();
    else if (this.isLive && !matchMedia("(prefers-reduced-motion: reduce)").matches)
      this.#endAnimation = animateChange(view.model, () => this.#picture.update());
    else this.#picture.update();
    if (this.#isEmbedded && !this.isLive) this.#picture.reveal();
    [this.isAnswered, this.isLive] = [true, this.#isEmbedded];
    page.dataset.view = this.isLive ? "live" : "svg";
    this.#setCurrent();

    const height = this.isLive ? view.model.height : parent.scrollHeight;
    const [at, reach] = [focus * height, Math.min(48, parent.clientHeight / 2)];
    const least = at + reach - parent.clientHeight;
    parent.scrollTop = Math.min(Math.max(parent.scrollTop, least), at - reach);
    this.#letKeysScroll();
  }

  #showSvg() {
    const { parent } = this.#picture;
    // Let the front page's opening animation finish.
    if (!this.#drawn || parent.querySelector(".opening .moving-pixel")?.getAnimations().length)
      return;
    parent.querySelector(".still")?.remove();
    const part = this.#container(this.#picture, "drawn");
    part.style.width = `${this.#drawn.width}px`;
    morph(part, this.#drawn.svg);
  }

  #leaveLive() {
    this.#endAnimation();
    this.isLive = this.#isEmbedded = false;
    for (const part of [this.#picture, this.#readout]) part.clear();
  }

  /**
   * @param {SyncedDocument} part
   * @param {string} className
   */
  #container({ parent }, className) {
    const found = parent.querySelector(`.${className}`);
    return found instanceof HTMLElement ? found : parent.appendChild(make("div", { className }));
  }

  /** Make the parts that scroll reachable by keyboard. */
  #letKeysScroll() {
    for (const { parent } of [this.#picture, this.#readout]) {
      if (parent.scrollHeight > parent.clientHeight) parent.tabIndex = 0;
      else parent.removeAttribute("tabindex");
    }
  }

  /**
   * Keep the readout from shrinking while only the selection moves, or the picture would change
   * its size back and forth.
   * @param {boolean} steady
   */
  holdReadoutHeight(steady) {
    const words = this.#readout.parent;
    words.style.setProperty("--held", steady ? `${words.getBoundingClientRect().height}px` : "");
  }

  scrollToTop() {
    this.holdReadoutHeight(false);
    for (const { parent } of [this.#picture, this.#readout]) parent.scrollTop = 0;
  }
}
