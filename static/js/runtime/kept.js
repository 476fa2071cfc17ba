// What a start leaves on the device for the next one: unpacked archives, and Python's memory.
// Whatever goes wrong here, the answer is that nothing is kept, and the start is a plain one.
import { sleep } from "../page/dom.js";
import { archives, root } from "../page/site.js";

const CACHE = "tensor-explorer-start";
const CHECKSUM = "X-Checksum";
const OPEN_MS = 1000;
export const SNAPSHOT = "snapshot";
const IN_SNAPSHOT = ["interpreter", "wasm", "library", "packages", "app"];
/** The Panel view is not among them, since no answer waits for it. */
export const KEPT = [...IN_SNAPSHOT, "rest", "engine", SNAPSHOT];

/** @param {BufferSource} content */
async function checksum(content) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", content));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * An archive's file name holds a hash of its content, so all courses on an origin share it.
 * @param {string} name
 */
async function keyOf(name) {
  const made = [...IN_SNAPSHOT.map((each) => archives[each].path), WORKER_SOURCES.worker];
  const file =
    archives[name]?.path ?? `${name}-${await checksum(new TextEncoder().encode(`${made}`))}`;
  return new URL(`/${CACHE}/${file}`, root).href;
}

export class Kept {
  /** Whether the start that is under way has used any of it. */
  isUsed = false;
  /** @type {Promise<Cache | void> | null} */ #cache = null;
  /** @type {Map<string, ArrayBuffer>} Those to be stored, once nobody waits. */ #fresh = new Map();

  #open() {
    const open = async () => caches.open(CACHE);
    return (this.#cache ??= Promise.race([open(), sleep(OPEN_MS)]).catch(() => {}));
  }

  /** @param {string} name */
  async read(name) {
    try {
      const found = KEPT.includes(name) && (await (await this.#open())?.match(await keyOf(name)));
      const content = found && (await found.arrayBuffer());
      if (!found || !content || found.headers.get(CHECKSUM) !== (await checksum(content))) return;
      this.isUsed = true;
      return content;
    } catch {
      return;
    }
  }

  /**
   * @param {string} name
   * @param {ArrayBuffer} content
   */
  offer(name, content) {
    this.#fresh.set(name, content);
  }

  /** Store what was offered. What other builds have left goes first, which bounds the size. */
  async store() {
    const fresh = [...this.#fresh];
    this.#fresh.clear();
    try {
      const cache = fresh.length ? await this.#open() : undefined;
      if (!cache) return;
      const wanted = await Promise.all(KEPT.map(keyOf));
      for (const { url } of await cache.keys()) if (!wanted.includes(url)) await cache.delete(url);
      for (const [name, content] of fresh) {
        const headers = { [CHECKSUM]: await checksum(content) };
        await cache.put(await keyOf(name), new Response(content, { headers }));
      }
    } catch {
      // Storage is full or blocked.
    }
  }

  /** For a copy that is whole and yet does not start. This visit then does without. */
  discard() {
    this.isUsed = false;
    this.#cache = Promise.resolve();
    globalThis.caches?.delete(CACHE).catch(() => {});
  }
}
