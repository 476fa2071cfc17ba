// Sends Python's files, as unpacked archives, to its worker: from the device's cache or the site.
import { download } from "./archives.js";
import { CACHED, SNAPSHOT } from "./start-cache.js";
import { loadView } from "./scripts.js";
import { archives } from "../page/site.js";

const AT_START = ["wasm", "interpreter", "library", "packages", "app"];
const FOR_CODE = ["rest", "engine"];
export const START_BYTES = AT_START.reduce((sum, name) => sum + archives[name].bytes, 0);

export class FileDelivery {
  /** @type {Map<string, Promise<{ delivered: Promise<void> }>>} */ #begun = new Map();
  #cancelled = new AbortController();

  /**
   * @param {Worker} worker
   * @param {import("./start-cache.js").StartCache} cache
   */
  constructor(worker, cache) {
    this.worker = worker;
    this.cache = cache;
  }

  /**
   * Deliver what Python needs for its first answer.
   * @param {(bytes: number) => void} onBytes
   */
  async start(onBytes) {
    this.cache.read(SNAPSHOT).then((content) => this.#post(SNAPSHOT, content));
    await this.#deliver(AT_START, onBytes);
  }

  /** End the downloads, since their worker has gone. */
  cancel() {
    this.#cancelled.abort();
  }

  /** Deliver what running code needs. After a failure, it can be called again. */
  forCode() {
    return this.#deliver(FOR_CODE);
  }

  /** Tell the worker that its first answer is on show, so that it can load the rest. */
  forLater() {
    this.#post("answered");
    return this.forCode();
  }

  /** Load the Panel view, one part at a time, since each part holds up clicks. */
  async forView() {
    await this.cache.save();
    await loadView();
    await this.#deliver(["panel"]);
  }

  /**
   * Download archives one after another, so that the first is in use while the others arrive.
   * @param {string[]} names
   * @param {(bytes: number) => void} [onBytes]
   */
  async #deliver(names, onBytes) {
    /** @type {Promise<unknown>} */
    let earlier = Promise.resolve();
    const deliveries = names.map((name) => {
      const begun = this.#begun.get(name) ?? this.#begin(name, earlier, onBytes);
      this.#begun.set(name, begun);
      earlier = Promise.all([earlier, begun]);
      const delivered = begun.then((each) => each.delivered);
      delivered.catch(() => this.#begun.delete(name));
      return delivered;
    });
    await Promise.all([earlier, ...deliveries]);
  }

  /**
   * @param {string} name
   * @param {Promise<unknown>} earlier Settles when the downloads before this one have ended.
   * @param {(bytes: number) => void} [onBytes]
   */
  async #begin(name, earlier, onBytes) {
    const content = await this.cache.read(name);
    if (content) {
      onBytes?.(archives[name].bytes);
      return { delivered: Promise.resolve(this.#post(name, content)) };
    }
    await earlier;
    const { unpacked } = await download(name, onBytes, this.#cancelled.signal);
    const delivered = unpacked.then((files) => {
      if (CACHED.includes(name)) this.cache.add(name, files.slice());
      this.#post(name, files);
    });
    return { delivered };
  }

  /**
   * @param {string} name
   * @param {ArrayBuffer} [content]
   */
  #post(name, content) {
    this.worker.postMessage({ name, content }, content ? [content] : []);
  }
}
