// Hands one worker its files: from the device where they are kept, and otherwise from the site.
import { download, unpack } from "./archives.js";
import { KEPT, SNAPSHOT } from "./kept.js";
import { loadView } from "./scripts.js";
import { archives } from "../page/site.js";

const AT_START = ["wasm", "interpreter", "library", "packages", "app"];
const FOR_CODE = ["rest", "engine"];
export const START_BYTES = AT_START.reduce((sum, name) => sum + archives[name].bytes, 0);

export class Supply {
  /** @type {Map<string, Promise<{ delivered: Promise<void> }>>} */ #begun = new Map();

  /**
   * @param {Worker} worker
   * @param {import("./kept.js").Kept} kept
   */
  constructor(worker, kept) {
    this.worker = worker;
    this.kept = kept;
  }

  /** @param {(bytes: number) => void} onBytes */
  async start(onBytes) {
    this.kept.read(SNAPSHOT).then((content) => this.#post(SNAPSHOT, content));
    await this.#deliver(AT_START, onBytes);
  }

  /** What running code takes. After a failure, it can be asked for again. */
  forCode() {
    return this.#deliver(FOR_CODE);
  }

  /** Once an answer is on show, the worker may use its idle time. */
  forLater() {
    this.#post("leisure");
    return this.forCode();
  }

  /** One thing at a time, since each holds up a click, and the worker's view needs the scripts. */
  async forView() {
    await this.kept.store();
    await loadView();
    await this.#deliver(["panel"]);
  }

  /**
   * One download after another, so that the first is put to use while the others still arrive.
   * @param {string[]} names
   * @param {(bytes: number) => void} [onBytes]
   */
  async #deliver(names, onBytes) {
    /** @type {Promise<unknown>} */
    let turn = Promise.resolve();
    const deliveries = names.map((name) => {
      const begun = this.#begun.get(name) ?? this.#begin(name, turn, onBytes);
      this.#begun.set(name, begun);
      turn = Promise.all([turn, begun]);
      const delivered = begun.then((each) => each.delivered);
      delivered.catch(() => this.#begun.delete(name));
      return delivered;
    });
    await Promise.all([turn, ...deliveries]);
  }

  /**
   * @param {string} name
   * @param {Promise<unknown>} turn Settles when the downloads before this one have ended.
   * @param {(bytes: number) => void} [onBytes]
   */
  async #begin(name, turn, onBytes) {
    const content = await this.kept.read(name);
    if (content) {
      onBytes?.(archives[name].bytes);
      return { delivered: Promise.resolve(this.#post(name, content)) };
    }
    await turn;
    const delivered = unpack(name, await download(name, onBytes)).then((unpacked) => {
      if (KEPT.includes(name)) this.kept.offer(name, unpacked.slice());
      this.#post(name, unpacked);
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
