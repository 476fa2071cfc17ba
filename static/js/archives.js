// Downloads and unpacks the site's archives. site/archives.py describes their format.
import { XzReadableStream } from "xz-decompress";

import { make } from "./dom.js";
import { archives, root } from "./site.js";

const STALL_MS = 30_000;
const BREATH_MS = 30;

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
    /** @type {Transformer<Uint8Array, Uint8Array>} */
    const counting = {
      transform(chunk, output) {
        clearTimeout(timer);
        timer = setTimeout(() => stall.abort(), STALL_MS);
        received += chunk.length;
        onBytes?.(chunk.length);
        output.enqueue(chunk);
      },
      flush: () => clearTimeout(timer),
    };
    // Archives are unpacked one at a time, and waiting for that must not count as a stall.
    const counter = new TransformStream(counting, {}, { highWaterMark: Infinity });
    const content = await collect(new XzReadableStream(response.body.pipeThrough(counter)));
    if (received !== bytes) throw new Error(fault);
    return unpack(content);
  } catch (cause) {
    suspect.add(name);
    throw new Error(`The file ${path} ${fault}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Read a stream to its end, pausing now and then so that the page still answers clicks.
 * @param {ReadableStream<Uint8Array>} stream
 */
async function collect(stream) {
  const reader = stream.getReader();
  const chunks = [];
  let rested = performance.now();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    chunks.push(part.value);
    if (performance.now() - rested < BREATH_MS) continue;
    // Unlike a timer, a message is not slowed in a background tab.
    const { port1, port2 } = new MessageChannel();
    await new Promise((resolve) => {
      port1.onmessage = resolve;
      port2.postMessage(null);
    });
    rested = performance.now();
  }
  const content = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  chunks.reduce((start, chunk) => (content.set(chunk, start), start + chunk.length), 0);
  return content.buffer;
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
