// Caches the unpacked archives and Python's memory snapshot on the device, for a faster next start.
// If anything goes wrong here, the start simply does without the cache.
import { sleep } from "../page/dom.js";
import { archives, root } from "../page/site.js";

const CACHE = "tensor-explorer-start";
const CHECKSUM = "X-Checksum";
const OPEN_MS = 1000;
export const SNAPSHOT = "snapshot";
const IN_SNAPSHOT = ["interpreter", "wasm", "library", "packages", "app"];
/** The Panel view is not cached, since no answer waits for it. */
export const CACHED = [...IN_SNAPSHOT, "rest", "engine", SNAPSHOT];

/** @param {BufferSource} content */
async function checksum(content) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", content));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * An entry's key in the cache. It holds a hash of the content, so courses on an origin share it.
 * @param {string} name
 */
async function keyOf(name) {
  const made = [...IN_SNAPSHOT.map((each) => archives[each].path), WORKER_SOURCES.worker];
  const file =
    archives[name]?.path ?? `${name}-${await checksum(new TextEncoder().encode(`${made}`))}`;
  return new URL(`/${CACHE}/${file}`, root).href;
}

export class StartCache {
  /** Whether the current start has read anything from the cache. */
  isUsed = false;
  /** @type {Promise<Cache | void> | null} */ #cache = null;
  /** @type {Map<string, ArrayBuffer>} Entries that `save` has yet to write. */ #fresh = new Map();

  #open() {
    const open = async () => caches.open(CACHE);
    return (this.#cache ??= Promise.race([open(), sleep(OPEN_MS)]).catch(() => {}));
  }

  /** @param {string} name */
  async read(name) {
    try {
      const found = CACHED.includes(name) && (await (await this.#open())?.match(await keyOf(name)));
      const content = found && (await found.arrayBuffer());
      if (!found || !content || found.headers.get(CHECKSUM) !== (await checksum(content))) return;
      this.isUsed = true;
      return content;
    } catch {
      return;
    }
  }

  /**
   * Queue an entry, to be written when nobody is waiting for Python.
   * @param {string} name
   * @param {ArrayBuffer} content
   */
  add(name, content) {
    this.#fresh.set(name, content);
  }

  /** Write the queued entries. Those of other builds are deleted first, which bounds the size. */
  async save() {
    const fresh = [...this.#fresh];
    this.#fresh.clear();
    try {
      const cache = fresh.length ? await this.#open() : undefined;
      if (!cache) return;
      const wanted = await Promise.all(CACHED.map(keyOf));
      for (const { url } of await cache.keys()) if (!wanted.includes(url)) await cache.delete(url);
      for (const [name, content] of fresh) {
        const headers = { [CHECKSUM]: await checksum(content) };
        await cache.put(await keyOf(name), new Response(content, { headers }));
      }
    } catch {
      // Storage is full or blocked.
    }
  }

  /** Delete a cache whose checksums match but which does not start, and do without it. */
  discard() {
    this.isUsed = false;
    this.#cache = Promise.resolve();
    globalThis.caches?.delete(CACHE).catch(() => {});
  }
}
