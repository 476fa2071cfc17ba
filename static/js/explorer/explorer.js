// The interactive picture and its controls. It sends input to Python, and shows the replies.
import { Controls, morph } from "./controls.js";
import { emit, find, listen, notify, on, clearNotices } from "../page/dom.js";
import { embedded } from "../page/site.js";
import { MapButtons } from "./map-buttons.js";
import { Python } from "../runtime/python.js";
import { Stage, palette } from "./stage.js";
import { Preview, still } from "./stills.js";

const PLAY_MS = 650;
const ANNOUNCE_MS = 400;
const RESIZE_MS = 60;
const MOVES = ["step", "tap", "key", "slide"];
const KEYS = /^(Arrow(Up|Down|Left|Right)|(Control\+)?(Home|End))$/;

export class Explorer {
  stage = new Stage();
  controls = new Controls((action) => this.act(action));
  mapButtons = new MapButtons((action) => this.#open(action));
  python = new Python(
    (wasStopped) => this.#restore(wasStopped),
    (reply, idle) => this.#receive(reply, idle),
    () => !this.stage.isLive,
  );
  /** @type {State} What is on screen, or on its way there. */
  state = { explorer: "image-batch", settings: {} };
  /** @type {Frame | null} What Python last sent to show around the picture. */
  frame = null;
  /** @type {Map<string, import("../runtime/python.js").Request>} Uploads, resent on a restart. */
  files = new Map();
  /** What "Reset example" does. Opening an example sets it, and its opener may then replace it. */
  onReset = () => {};

  /** @type {(State & { trusted: boolean }) | null} Python's state after its last reply. */
  #confirmed = null;
  #example = { ...this.state, trusted: true };
  #hidesSpoilers = false;
  /** @type {Frame["details"]} The details of the last reply. */ #details = {};
  /** @type {Preview | null} */ #preview = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */ #playing;
  /** @type {ReturnType<typeof setTimeout> | undefined} */ #announcing;
  /** @type {object | null} The available size and the theme, as last sent to Python. */
  #viewport = null;

  constructor() {
    const { element } = this.stage;
    on(document, "click", "[data-step]", (button) => {
      this.#pause();
      this.act({ do: "step", by: Number(button.dataset.step) });
    });
    find("#play").addEventListener("click", () => (this.#playing ? this.#pause() : this.#play()));
    find("#reset").addEventListener("click", () => this.onReset());
    find("#retry").addEventListener("click", () => this.python.start());
    element.addEventListener("click", (event) => this.#tap(event));
    on(element, "keydown", "[role=grid]", (grid, event) => {
      const key = (event.ctrlKey || event.metaKey ? "Control+" : "") + event.key;
      if (event.altKey || !KEYS.test(key)) return;
      event.preventDefault();
      this.act({ do: "key", block: grid.dataset.block, key });
    });
    listen("python", ({ state, message, share }) => {
      find("#status").hidden = !message || state === "failed";
      find("#status span").textContent = message;
      find("#status progress").setAttribute("value", share);
      const failure = state === "failed" ? `Python is not running. ${message}` : "";
      find("#failure").hidden = !failure;
      find("#failure span").textContent = failure;
    });

    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let settling;
    const measureSoon = () => {
      clearTimeout(settling);
      settling = setTimeout(() => this.measure(), RESIZE_MS);
    };
    new ResizeObserver(measureSoon).observe(this.stage.box);
    addEventListener("resize", () => this.stage.holdReadoutHeight(false));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", measureSoon);
  }

  /** Redraw if the available size or the theme has changed, and say whether it has. */
  measure() {
    const room = this.stage.availableSize();
    const viewport = { ...room, palette: palette() };
    if (!room || JSON.stringify(viewport) === JSON.stringify(this.#viewport)) return false;
    this.#viewport = viewport;
    this.python.send(this.#viewportAction());
    return true;
  }

  #viewportAction() {
    const { stage } = this;
    return {
      do: "viewport",
      ...this.#viewport,
      embedded,
      // Read as the action leaves the queue, since a still may come or go while it waits.
      get still() {
        return stage.stillOnShow();
      },
    };
  }

  /**
   * Open an example: the state that "Reset example" returns to.
   * @param {State} state
   * @param {object} [options]
   * @param {[PageData, number]} [options.still] Its picture from build time.
   * @param {boolean} [options.trusted] Whether its code may run unasked, as a lesson's may.
   */
  open(state, options = {}) {
    this.onReset = () => this.open(state, options);
    this.#example = {
      explorer: state.explorer,
      settings: state.settings,
      trusted: options.trusted ?? true,
    };
    return this.showState(state, options);
  }

  /**
   * Show a state, without changing what "Reset example" returns to.
   * @param {State} state
   * @param {{ still?: [PageData, number], trusted?: boolean }} [options]
   * @returns {Promise<Result>}
   */
  async showState({ explorer, settings }, { still: source, trusted = true } = {}) {
    this.prepareForNewPicture();
    this.#preview = source ? new Preview(...source) : null;
    if (source && !this.stage.isAnswered) this.showStill(still(...source));
    else this.awaitPicture();
    this.state = { explorer, settings };
    const result = await this.python.send({ do: "open", explorer, settings, trusted });
    if (result.stopped && settings.run !== "no") {
      this.showState({ explorer, settings: { ...settings, run: "no" } });
      if (!trusted) notify("picture", String(result.error));
    }
    return { ...result, waits: this.#confirmed?.settings.run === "no" };
  }

  /** Clear what belongs to the current picture: playback, refused text, scrolling and notices. */
  prepareForNewPicture() {
    this.#pause();
    this.controls.forget();
    this.stage.scrollToTop();
    clearNotices("picture");
  }

  /**
   * Handle a button in a lesson's text. It starts from the example, whatever the fields say now.
   * @param {Settings} changes
   * @param {{ settings: Settings, trusted: boolean }} [edit] The learner's version of its code.
   */
  async press(changes, edit) {
    this.prepareForNewPicture();
    const action = edit
      ? { do: "lesson_button_on_edit", ...edit, changes }
      : { do: "lesson_button", ...this.#example, changes };
    this.controls.showError((await this.act(action)).error);
  }

  /** @returns {State} The example that was opened last. */
  get example() {
    return this.#example;
  }

  /** @param {boolean} wanted Whether warnings are to leave out their fixes. */
  hideSpoilers(wanted) {
    if (wanted !== this.#hidesSpoilers) this.python.send({ do: "hide_spoilers", wanted });
    this.#hidesSpoilers = wanted;
  }

  /** @param {Action} action */
  act(action) {
    this.stage.holdReadoutHeight(MOVES.includes(action.do));
    if (["set", "fill"].includes(action.do)) clearNotices("picture");
    if (!this.stage.isAnswered) this.showStill(this.#preview?.after(action));
    return this.python.send(action);
  }

  /** Show a placeholder until Python has drawn the picture, since no pre-rendered one fits. */
  awaitPicture() {
    this.#preview = null;
    this.stage.showPlaceholder();
  }

  /** @param {StillFrame | null | undefined} frame */
  showStill(frame) {
    if (!frame) return this.stage.fade();
    this.stage.showStill(frame);
    this.controls.show(frame);
    this.#showFrame(frame);
  }

  /** @param {Action} action It opens a box of a model's map. */
  async #open(action) {
    const opening = this.act(action);
    this.prepareForNewPicture();
    this.controls.showError((await opening).error);
  }

  /** @param {MouseEvent} event */
  async #tap(event) {
    const place = this.stage.clickPosition(event);
    if (!place) return;
    this.#pause();
    const focused = document.activeElement;
    const { block, error } = await this.act({ do: "tap", ...place });
    this.controls.showError(error);
    // So that the arrow keys go on from here, unless the learner has moved on meanwhile.
    if (block && document.activeElement === focused) {
      document.getElementById(`grid-${block}`)?.focus({ preventScroll: true });
      emit("pick", { block });
    }
  }

  /**
   * The requests that bring a new worker to the state on screen.
   * @param {boolean} wasStopped Whether this explorer's own code ended the last worker. Whoever
   *   stopped it would not want to sit through an earlier long run.
   */
  #restore(wasStopped) {
    const [state, { seconds }] = [this.#confirmed, this.#details];
    const opening =
      seconds && !wasStopped
        ? { do: "run_long", settings: state?.settings, seconds }
        : { do: "open", ...state };
    const refused = Object.entries(this.frame?.refused ?? {}).reverse();
    const actions = [
      ...(this.#viewport ? [this.#viewportAction()] : []),
      { do: "hide_spoilers", wanted: this.#hidesSpoilers },
      ...(state ? [opening] : []),
      ...refused.map(([name, { text }]) => ({ do: "fill", name, text })),
    ];
    return [...this.files.values(), ...actions.map((action) => ({ action }))];
  }

  /**
   * @param {Reply} reply
   * @param {() => boolean} idle
   */
  async #receive(reply, idle) {
    const { explorer, settings, details } = reply.frame;
    for (const name of reply.unchanged) details[name] = this.#details[name];
    this.#details = details;
    this.#confirmed = { explorer, settings, trusted: !details.untrusted };
    this.stage.receive(reply, () => this.python.send({ do: "redraw" }));
    // With more input waiting, this frame is out of date already, and the still may be ahead of it.
    if (!idle() && !this.stage.isAnswered) return;
    this.stage.showReadout(reply.frame);
    if (reply.awaitsRoom) this.#viewport = null;
    if (idle()) {
      this.controls.show(reply.frame);
      // New controls and words may resize the box. The picture then waits for its new layout.
      if (this.measure()) return;
    }
    if (reply.awaitsRoom) return;
    this.stage.showPicture(reply.frame.focus);
    if (idle()) this.#showFrame(reply.frame);
  }

  /** @param {Frame} frame */
  #showFrame(frame) {
    const { explorer, settings, selection } = (this.frame = frame);
    this.state = { explorer, settings };
    morph(find(".pickers"), frame.pickers, () => true);
    morph(find(".aria-grids"), frame.ariaGrids);
    this.mapButtons.show(frame.mapButtons);
    clearTimeout(this.#announcing);
    this.#announcing = setTimeout(() => {
      const announced = find("#announcement");
      const readAlready = this.#playing || document.activeElement?.matches("[role=grid]");
      if (!readAlready && announced.textContent !== selection) announced.textContent = selection;
    }, ANNOUNCE_MS);
    emit("frame", frame);
  }

  #play() {
    find("#play span").textContent = "Pause";
    find("#play").classList.add("playing");
    const timer = (this.#playing = setTimeout(() => stepped.then(again), PLAY_MS));
    const stepped = this.act({ do: "step", by: 1 });
    const again = () => this.#playing === timer && this.#play();
  }

  #pause() {
    if (!this.#playing) return; // Rewriting the button would cost each click a layout.
    clearTimeout(this.#playing);
    this.#playing = undefined;
    find("#play span").textContent = "Play";
    find("#play").classList.remove("playing");
  }
}
