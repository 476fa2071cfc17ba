// The page's handle on Python: it starts the worker, sends it actions in order, and replaces it if
// it hangs or dies.
import { createWorker } from "./archives.js";
import { NO_WORKER, explainFailure } from "./security-policy.js";
import { emit, messageOf } from "../page/dom.js";
import { StartCache, SNAPSHOT } from "./start-cache.js";
import { START_BYTES, FileDelivery } from "./delivery.js";

const WATCHDOG_MS = 5000;
/** The time limit for starting and importing, which are slow on an old phone but always end. */
const SLOW_WORK_MS = 90_000;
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
  runsCode(action) || action.explorer === "playground" || action.do === "question";

/**
 * The seconds to add to an action's time limit: those of a long run, and some for long code.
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
  /** @type {FileDelivery | null} */ #delivery = null;
  #cache = new StartCache();
  /** @type {ReturnType<typeof setTimeout> | undefined} */ #watchdog;
  #position = 0;
  #started = false;
  #restarts = 0;
  #hasAnswered = false;

  /**
   * @param {() => Request[]} restore Returns what brings a new worker to the state on screen.
   * @param {(reply: Reply, idle: () => boolean) => Promise<void>} show Shows a reply.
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
    let delivery = null;
    try {
      delivery = this.#createWorker(); // Where a policy forbids it, WebKit throws here.
      await delivery.start(count);
      if (this.#queue.some(({ action }) => needsEngine(action))) delivery.forCode().catch(() => {});
      if (delivery === this.#delivery && !this.#started) this.#startWatchdog(SLOW_WORK_MS);
    } catch (error) {
      if (delivery === this.#delivery) this.#fail(messageOf(error));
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
    this.#cache.isUsed = this.#hasAnswered = false;
    return (this.#delivery = new FileDelivery(worker, this.#cache));
  }

  /** @param {any} message */
  async #receive(message) {
    if (message.type === "snapshot") {
      // Once user code has run, it could have sent this message, so that must not be cached.
      if (!this.#started) this.#cache.add(SNAPSHOT, message.content);
    } else if (message.type === "importing") {
      this.#progress("Starting NumPy", 0.85);
    } else if (message.type === "idle") {
      this.#delivery?.forView().catch(() => {}); // If this fails, the SVG stays.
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
      this.#startWatchdog(1000 * extraSeconds(action) + (isWarm ? WATCHDOG_MS : 3 * WATCHDOG_MS));
    } else if (message.type === "incomplete") {
      await this.#deliverEngine();
    } else if (message.type === "crashed") {
      this.#crashed(message.cause);
    } else if (message.type === "reply") {
      await this.#finish(message.reply);
    }
  }

  /** Deliver the files that run snippets, which the worker has found that it needs. */
  async #deliverEngine() {
    const delivery = this.#delivery;
    clearTimeout(this.#watchdog);
    this.#watchdog = undefined;
    this.#progress("Loading the rest of NumPy", 0.95);
    try {
      await delivery?.forCode();
      if (delivery === this.#delivery && !this.#watchdog) this.#startWatchdog(SLOW_WORK_MS);
    } catch (error) {
      if (delivery === this.#delivery) this.#fail(messageOf(error));
    }
  }

  #flush() {
    if (!this.#started || this.#batch || !this.#queue.length) return;
    this.#batch = this.#queue.splice(0);
    this.#position = 0;
    const batch = this.#batch.map(({ action, attachment }) => ({ action, attachment }));
    this.#worker?.postMessage({ batch, withSvg: this.wantsSvg() });
    this.#startWatchdog(WATCHDOG_MS);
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
    // If this fails, running code asks for those files again.
    if (!this.#hasAnswered) setTimeout(() => this.#delivery?.forLater().catch(() => {}));
    this.#hasAnswered = true;
    this.#report("ready", "", 1);
  }

  /** @param {number} milliseconds After this long without an answer, the worker is replaced. */
  #startWatchdog(milliseconds) {
    clearTimeout(this.#watchdog);
    const cause = `Stopped after ${milliseconds / 1000} seconds without an answer.`;
    this.#watchdog = setTimeout(
      () => this.#restart(`${cause} Look for an endless loop or a huge number.`),
      milliseconds,
    );
  }

  /** @param {string} cause */
  #crashed(cause) {
    if (this.#started || !this.#cache.isUsed) console.error(cause);
    const lastLine = cause.trim().split("\n").at(-1);
    if (this.#started) this.#restart(`Python stopped unexpectedly (${lastLine}).`);
    else this.#didNotStart(`Python failed while starting (${lastLine}).`);
  }

  /** @param {string} cause */
  #didNotStart(cause) {
    if (!this.#cache.isUsed) return this.#fail(cause);
    this.#cache.discard();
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
    this.#worker = this.#batch = this.#delivery = null;
    this.#started = false;
  }

  /** @param {string} cause */
  async #fail(cause) {
    this.#discardWorker();
    this.#restarts = 0;
    const sentence = await explainFailure(cause);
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
