// Starts the worker, sends it actions in order, and replaces it if it hangs or dies.
import { createWorker } from "./archives.js";
import { NO_WORKER, explained } from "./blockers.js";
import { emit, messageOf } from "../page/dom.js";
import { Kept, SNAPSHOT } from "./kept.js";
import { START_BYTES, Supply } from "./supply.js";

const WATCHDOG_MS = 5000;
/** For work that is slow on an old phone but always ends: starting up and importing. */
const PATIENCE_MS = 90_000;
const MAX_RESTARTS = 3;

/**
 * @typedef {object} Request
 * @property {Action} action
 * @property {Uint8Array} [attachment]
 * @property {(result: Result) => void} [resolve] Absent for the actions that restore state.
 * @property {boolean} [retried]
 */

/** @param {Action} action */
const runsCode = (action) =>
  ["run", "check"].includes(action.do) || "code" in Object(action.settings);

/** @param {Action} action */
const needsEngine = (action) =>
  runsCode(action) || action.explorer === "playground" || action.do === "pose";

/**
 * The time that a long run was granted, and some for reading long code.
 * @param {Action | undefined} action
 */
function extraSeconds(action) {
  const { length } = String(Object(action?.settings).code ?? "");
  return Number(action?.seconds ?? 0) + Math.min(Math.floor(length / 10_000), 10);
}

export class Python {
  /** @type {Request[]} */ #queue = [];
  /** @type {Request[] | null} */ #batch = null;
  /** @type {Worker | null} */ #worker = null;
  /** @type {Supply | null} */ #supply = null;
  #kept = new Kept();
  /** @type {ReturnType<typeof setTimeout> | undefined} */ #watchdog;
  #position = 0;
  #started = false;
  #restarts = 0;
  #hasAnswered = false;

  /**
   * @param {() => Request[]} restore What brings a new worker to the state on screen.
   * @param {(reply: Reply, idle: () => boolean) => Promise<void>} show
   * @param {() => boolean} wantsSvg Whether the Panel view has yet to take over.
   */
  constructor(restore, show, wantsSvg) {
    this.wantsSvg = wantsSvg;
    this.restore = restore;
    this.show = show;
  }

  /**
   * Queue an action. It is never dropped, merged or overtaken, even before Python has started.
   * @param {Action} action
   * @param {Uint8Array} [attachment]
   * @returns {Promise<Result>}
   */
  send(action, attachment) {
    return new Promise((resolve) => {
      this.#queue.push({ action, attachment, resolve });
      document.documentElement.toggleAttribute("data-busy", true);
      queueMicrotask(() => this.#flush());
    });
  }

  async start() {
    if (this.#worker) return;
    if (location.protocol === "file:") {
      const advice =
        "run “python3 -m http.server” in the site’s folder, and open the address that it prints";
      return this.#fail(`Browsers do not start Python from a file. To serve the site, ${advice}.`);
    }
    const total = START_BYTES;
    let received = 0;
    const count = (/** @type {number} */ bytes) => {
      received += bytes;
      const megabytes = `${(received / 1e6).toFixed(1)} of ${(total / 1e6).toFixed(1)} MB`;
      this.#progress(
        received < total
          ? `${this.#restarts ? "Restarting" : "Loading"} Python: ${megabytes}`
          : "Starting Python",
        (0.6 * received) / total,
      );
    };
    this.#report("loading", "", 0);
    count(0);
    let supply = null;
    try {
      supply = this.#createWorker(); // Where a policy forbids it, WebKit throws here.
      await supply.start(count);
      if (this.#queue.some(({ action }) => needsEngine(action))) supply.forCode().catch(() => {});
      if (supply === this.#supply && !this.#started) this.#watch(PATIENCE_MS);
    } catch (error) {
      if (supply === this.#supply) this.#fail(messageOf(error));
    }
  }

  /** End the code that is running now. */
  stop() {
    if (this.#batch) this.#restart("Stopped.");
  }

  /**
   * End one action, whether it is running or still waits its turn.
   * @param {Action} action
   */
  cancel(action) {
    const isIt = (/** @type {Request} */ request) => request.action === action;
    const running = this.#batch?.findIndex(isIt) ?? -1;
    if (running >= 0) {
      this.#position = running;
      return this.stop();
    }
    this.#queue.find(isIt)?.resolve?.({ error: "Stopped. Your work is kept.", stopped: true });
    this.#queue = this.#queue.filter((request) => !isIt(request));
  }

  #createWorker() {
    const worker = (this.#worker = createWorker("worker"));
    worker.onmessage = ({ data }) => worker === this.#worker && this.#receive(data);
    worker.onerror = ({ message }) => {
      if (worker !== this.#worker) return;
      if (message) this.#crashed(message);
      else this.#fail(NO_WORKER);
    };
    this.#kept.isUsed = this.#hasAnswered = false;
    return (this.#supply = new Supply(worker, this.#kept));
  }

  /** @param {any} message */
  async #receive(message) {
    if (message.type === "snapshot") {
      // Once code has run, a message may be that code's, and must not shape later starts.
      if (!this.#started) this.#kept.offer(SNAPSHOT, message.content);
    } else if (message.type === "importing") {
      this.#progress("Starting NumPy", 0.85);
    } else if (message.type === "idle") {
      this.#supply?.forView().catch(() => {}); // If this fails, the SVG stays.
    } else if (message.type === "view") {
      this.send({ do: "redraw" });
    } else if (message.type === "started") {
      clearTimeout(this.#watchdog);
      this.#started = true;
      this.#queue.unshift(...this.restore());
      this.#flush();
    } else if (message.type === "working") {
      this.#position = message.position;
      const isWarm = document.documentElement.dataset.python === "ready";
      const action = this.#batch?.[this.#position]?.action;
      this.#watch(1000 * extraSeconds(action) + (isWarm ? WATCHDOG_MS : 3 * WATCHDOG_MS));
    } else if (message.type === "incomplete") {
      await this.#complete();
    } else if (message.type === "crashed") {
      this.#crashed(message.cause);
    } else if (message.type === "reply") {
      await this.#finish(message.reply);
    }
  }

  async #complete() {
    const supply = this.#supply;
    clearTimeout(this.#watchdog);
    this.#watchdog = undefined;
    this.#progress("Loading the rest of NumPy", 0.95);
    try {
      await supply?.forCode();
      if (supply === this.#supply && !this.#watchdog) this.#watch(PATIENCE_MS);
    } catch (error) {
      if (supply === this.#supply) this.#fail(messageOf(error));
    }
  }

  #flush() {
    if (!this.#started || this.#batch || !this.#queue.length) return;
    this.#batch = this.#queue.splice(0);
    this.#position = 0;
    const batch = this.#batch.map(({ action, attachment }) => ({ action, attachment }));
    this.#worker?.postMessage({ batch, withSvg: this.wantsSvg() });
    this.#watch(WATCHDOG_MS);
  }

  /** @param {Reply} reply */
  async #finish(reply) {
    clearTimeout(this.#watchdog);
    const batch = this.#batch?.splice(0) ?? [];
    try {
      await this.show(reply, () => !this.#queue.length);
    } catch (error) {
      console.error(error);
      return this.#fail(`The picture could not be drawn: ${messageOf(error)}`);
    }
    this.#batch = null;
    this.#restarts = 0;
    batch.forEach((request, number) => request.resolve?.(reply.results[number]));
    if (this.#queue.length) return this.#flush();
    document.documentElement.removeAttribute("data-busy");
    // If this fails, code asks again for what it needs.
    if (!this.#hasAnswered) setTimeout(() => this.#supply?.forLater().catch(() => {}));
    this.#hasAnswered = true;
    this.#report("ready", "", 1);
  }

  /** @param {number} milliseconds */
  #watch(milliseconds) {
    clearTimeout(this.#watchdog);
    const cause = `Stopped after ${milliseconds / 1000} seconds without an answer.`;
    this.#watchdog = setTimeout(
      () => this.#restart(`${cause} Look for an endless loop or a huge number.`),
      milliseconds,
    );
  }

  /** @param {string} cause */
  #crashed(cause) {
    if (this.#started || !this.#kept.isUsed) console.error(cause);
    const lastLine = cause.trim().split("\n").at(-1);
    if (this.#started) this.#restart(`Python stopped unexpectedly (${lastLine}).`);
    else this.#didNotStart(`Python failed while starting (${lastLine}).`);
  }

  /** @param {string} cause */
  #didNotStart(cause) {
    if (!this.#kept.isUsed) return this.#fail(cause);
    this.#kept.discard();
    this.#discardWorker();
    this.start();
  }

  /** @param {string} cause */
  #restart(cause) {
    if (!this.#started) return this.#didNotStart("Python took too long to start.");
    // Code that hung would hang again. Anything else gets a second try in the new worker.
    const culprit = this.#batch?.[this.#position];
    if (culprit && (culprit.retried || runsCode(culprit.action))) {
      this.#batch?.splice(this.#position, 1);
      culprit.resolve?.({ error: `${cause} Your work is kept.`, stopped: true });
    } else if (culprit) {
      culprit.retried = true;
    }
    if (++this.#restarts > MAX_RESTARTS) return this.#fail(cause);
    this.#discardWorker();
    this.start();
  }

  #discardWorker() {
    clearTimeout(this.#watchdog);
    this.#worker?.terminate();
    this.#queue = [...(this.#batch ?? []), ...this.#queue].filter((request) => request.resolve);
    this.#worker = this.#batch = this.#supply = null;
    this.#started = false;
  }

  /** @param {string} cause */
  async #fail(cause) {
    this.#discardWorker();
    this.#restarts = 0;
    const sentence = await explained(cause);
    if (!this.#worker) this.#report("failed", sentence, 0);
  }

  /**
   * @param {string} message
   * @param {number} share
   */
  #progress(message, share) {
    const state = document.documentElement.dataset.python ?? "loading";
    if (state !== "failed") this.#report(state, message, share);
  }

  /**
   * @param {string} state
   * @param {string} message
   * @param {number} share
   */
  #report(state, message, share) {
    const { dataset } = document.documentElement;
    if (dataset.python !== state) dataset.python = state;
    emit("python", { state, message, share });
  }
}
