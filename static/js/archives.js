// Downloads and unpacks the site's archives. site/archives.py describes their format.
import { make } from "./dom.js";
import { archives, root } from "./site.js";

const STALL_MS = 30_000;

/** Those that failed once, perhaps because the browser's cache holds a bad copy. */
const suspect = new Set();

/**
 * @param {string} name
 * @param {(bytes: number) => void} [onBytes]
 * @returns {Promise<Files>}
 */
export async function download(name, onBytes) {
  const { path, bytes } = archives[name];
  const stall = new AbortController();
  let timer = setTimeout(() => stall.abort(), STALL_MS);
  let received = 0;
  let fault = "could not be reached. Check your connection.";
  try {
    const cache = suspect.has(name) ? "reload" : "force-cache";
    const response = await fetch(new URL(path, root), { cache, signal: stall.signal });
    fault = `is not on the server (HTTP ${response.status}). The site may be newer: try reloading.`;
    if (!response.ok || !response.body) throw new Error(fault);
    fault = "was cut off or damaged on the way.";
    const counter = new TransformStream({
      transform(chunk, output) {
        clearTimeout(timer);
        timer = setTimeout(() => stall.abort(), STALL_MS);
        received += chunk.length;
        onBytes?.(chunk.length);
        output.enqueue(chunk);
      },
    });
    const unzipped = response.body
      .pipeThrough(counter)
      .pipeThrough(new DecompressionStream("gzip"));
    const content = await new Response(unzipped).arrayBuffer();
    if (received !== bytes) throw new Error(fault);
    return unpack(content);
  } catch (cause) {
    suspect.add(name);
    throw new Error(`The file ${path} ${fault}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

/** @param {ArrayBuffer} content */
function unpack(content) {
  const length = new DataView(content).getUint32(0, true);
  const index = JSON.parse(new TextDecoder().decode(new Uint8Array(content, 4, length)));
  /** @type {Files} */
  const files = {};
  let start = 4 + length;
  for (const [path, size] of index) {
    files[path] = new Uint8Array(content, start, size);
    start += size;
  }
  return files;
}

/** @type {Map<string, Promise<void>>} */
const loaded = new Map();

/**
 * Run the scripts in an archive, once.
 * @param {string} name
 * @param {(bytes: number) => void} [onBytes]
 */
export function loadScripts(name, onBytes) {
  const loading =
    loaded.get(name) ??
    download(name, onBytes).then((files) => {
      for (const source of Object.values(files)) {
        document.head.append(make("script", { text: new TextDecoder().decode(source) }));
      }
    });
  loaded.set(name, loading);
  loading.catch(() => loaded.delete(name));
  return loading;
}
