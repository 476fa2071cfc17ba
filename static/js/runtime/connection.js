// Connects an explorer to an interpreter. The frames of a page share one, since each Python takes
// hundreds of megabytes. A frame starts its own at once, and gives it up on hearing of an older one.
// That needs no storage and no locks, which browsers may deny to a frame from another site.
import { Interpreter } from "./interpreter.js";
import { randomName } from "../page/dom.js";
import { archives } from "../page/site.js";

const PAGE = Symbol.for("tensor-explorer-page");
const SCRIPT = document.currentScript?.getAttribute("src")?.split("/").at(-1);

/**
 * The name that a frame of our origin has given to the page, if there is one within `frame`.
 * @param {Window} frame
 * @returns {string | undefined}
 */
function pageNameIn(frame) {
  try {
    if (PAGE in frame) return String(frame[PAGE]);
  } catch {
    // It is of another origin, but its own frames may be ours.
  }
  return Array.from({ length: frame.length }, (_, at) => pageNameIn(frame[at])).find(Boolean);
}

/** The channel of this page's frames that run the same build. It leaves other tabs out. */
function openChannel() {
  if (parent === window || origin === "null") return null;
  // The frames of <tensor-explorer> cannot be found from outside, so the element names the page.
  const given = window.name.match(/^tensor-explorer-page-.+/)?.[0];
  const page = pageNameIn(top ?? window) ?? given ?? randomName();
  Object.assign(window, { [PAGE]: page });
  const build = [SCRIPT, ...Object.values(archives).map(({ path }) => path)];
  try {
    return new BroadcastChannel(`${page} ${build}`);
  } catch {
    return null; // Firefox refuses where cookies are blocked.
  }
}

export class Connection {
  #channel = openChannel();
  /** Sorts by age, the oldest first. */ #rank = `${Date.now()} ${randomName()}`;
  /** The rank of the connection whose interpreter is in use, or "" once closed. */ #owner = "";
  /** @type {Interpreter | null} Set while this connection is the owner. */ #interpreter = null;

  /** @param {(message: FromInterpreter) => void} receive */
  constructor(receive) {
    this.receive = receive;
    this.#channel?.addEventListener("message", ({ data: { request, from, message } }) => {
      if (request) this.#interpreter?.receive(request);
      else if (message) this.#hear(from, message);
      else if (from === this.#owner) this.#own();
    });
    this.#own();
  }

  /** @param {ToInterpreter} request */
  post(request) {
    if (this.#interpreter) this.#interpreter.receive(request);
    else this.#channel?.postMessage({ request });
  }

  /** Leave. If this is the owner, the other frames settle on a new one. */
  close() {
    this.#follow("");
    this.#channel?.postMessage({ from: this.#rank });
    this.#channel?.close();
    this.#channel = null;
  }

  #own() {
    const from = (this.#owner = this.#rank);
    this.#interpreter = new Interpreter((message) => {
      if (this.#owner !== from) return;
      // Bokeh would take megabytes more in each frame, so the others go on with SVG.
      if (message.type !== "view") this.#channel?.postMessage({ from, message });
      queueMicrotask(() => this.#owner === from && this.receive(message));
    });
  }

  /** @param {string} owner */
  #follow(owner) {
    this.#interpreter?.close();
    [this.#owner, this.#interpreter] = [owner, null];
  }

  /**
   * @param {string} from The rank of the connection whose interpreter sent the message.
   * @param {FromInterpreter} message
   */
  #hear(from, message) {
    if (from > this.#owner) return this.#interpreter?.tellStatus();
    if (from < this.#owner) this.#follow(from);
    this.receive(message);
  }
}
