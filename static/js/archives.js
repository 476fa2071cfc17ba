// Downloads the site's archives, and has them unpacked.
import { make } from "./dom.js";
import { archives, root } from "./site.js";

const STALL_MS = 30_000;
const DAMAGED = "was cut off or damaged on the way.";

/** Those that failed once, perhaps because the browser's cache holds a bad copy. */
const suspect = new Set();
/** @type {Worker | null} */
let unpacker = null;

/**
 * A data: worker starts in sandboxed frames too, and has no access to the site's storage.
 * @param {keyof typeof WORKER_SOURCES} name
 */
export const createWorker = (name) =>
  new Worker(`data:text/javascript,${encodeURIComponent(WORKER_SOURCES[name])}`, {
    type: "module",
  });

/**
 * @param {string} name
 * @param {string} fault
 */
function failure(name, fault) {
  suspect.add(name);
  return new Error(`The file ${archives[name].path} ${fault}`);
}

/**
 * @param {string} name
 * @param {(bytes: number) => void} [onBytes]
 */
export async function download(name, onBytes) {
  const stall = new AbortController();
  let timer = setTimeout(() => stall.abort(), STALL_MS);
  let fault = "could not be reached. Check your connection.";
  try {
    unpacker ??= createWorker("unpacker");
    const cache = suspect.has(name) ? "reload" : "force-cache";
    const response = await fetch(new URL(archives[name].path, root), {
      cache,
      signal: stall.signal,
    });
    fault = `is not on the server (HTTP ${response.status}). The site may be newer: try reloading.`;
    if (!response.ok || !response.body) throw new Error(fault);
    fault = DAMAGED;
    const reader = response.body.getReader();
    const chunks = [];
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(() => stall.abort(), STALL_MS);
      chunks.push(part.value);
      onBytes?.(part.value.length);
    }
    const archive = new Blob(chunks);
    if (archive.size !== archives[name].bytes) throw new Error(fault);
    return archive;
  } catch {
    throw failure(name, fault);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} name
 * @param {Blob} archive
 * @returns {Promise<Files>}
 */
export function unpack(name, archive) {
  const { port1, port2 } = new MessageChannel();
  unpacker?.postMessage(archive, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => (data ? resolve(data) : reject(failure(name, DAMAGED)));
  });
}

/** @type {Map<string, Promise<void>>} */
const loaded = new Map();

/**
 * Run the scripts in an archive, once.
 * @param {string} name
 * @param {(bytes: number) => void} [onBytes]
 */
export function loadScripts(name, onBytes) {
  const load = async () => {
    for (const source of Object.values(await unpack(name, await download(name, onBytes)))) {
      document.head.append(make("script", { text: new TextDecoder().decode(source) }));
    }
  };
  const loading = loaded.get(name) ?? load();
  loaded.set(name, loading);
  loading.catch(() => loaded.delete(name));
  return loading;
}
