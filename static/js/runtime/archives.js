// Downloads the site's archives (.tar.xz files of Python and scripts), and unpacks them in workers.
import { NO_WORKER, blamesPolicy } from "./security-policy.js";
import { archives, root } from "../page/site.js";

const STALL_MS = 30_000;
const DAMAGED = "was cut off or damaged on the way.";

/** Archives that failed once. They bypass the browser's cache, which may hold a bad copy. */
const suspect = new Set();

/** @typedef {{ worker: Worker, broken: Promise<never>, users: number }} Unpacker */
/** @type {Record<string, Unpacker>} */
const unpackers = {};

/**
 * Start a worker from a data: address, which works in sandboxed frames and cannot reach storage.
 * @param {keyof typeof WORKER_SOURCES} name
 */
export const createWorker = (name) =>
  new Worker(`data:text/javascript,${encodeURIComponent(WORKER_SOURCES[name])}`, {
    type: "module",
  });

/** @returns {Unpacker} */
function startUnpacker() {
  const worker = createWorker("unpacker");
  /** @type {Promise<never>} */
  const broken = new Promise((_, reject) => (worker.onerror = () => reject(new Error(NO_WORKER))));
  broken.catch(() => {}); // It matters only to those who wait for an archive.
  return { worker, broken, users: 0 };
}

/**
 * Download an archive. It is then unpacked in a worker, while the next one can be downloaded.
 * @param {string} name
 * @param {(bytes: number) => void} [onBytes]
 * @param {AbortSignal} [signal]
 * @returns {Promise<{ unpacked: Promise<ArrayBuffer> }>} The tar file.
 */
export async function download(name, onBytes, signal) {
  signal?.throwIfAborted();
  // "wasm" takes as long as all others together, so it has a worker of its own.
  const lane = name === "wasm" ? name : "others";
  const unpacker = (unpackers[lane] ??= startUnpacker()); // Now, to be ready when the bytes are.
  const release = () => {
    if (--unpacker.users) return;
    unpacker.worker.terminate();
    delete unpackers[lane];
  };
  unpacker.users++;
  const downloaded = fetchArchive(name, onBytes, signal);
  const unpacked = downloaded.then((archive) => unpack(name, archive, unpacker));
  unpacked.then(release, release);
  await downloaded;
  return { unpacked };
}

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
 * @param {AbortSignal} [signal]
 */
async function fetchArchive(name, onBytes, signal) {
  const stall = new AbortController();
  signal?.addEventListener("abort", () => stall.abort());
  let timer = setTimeout(() => stall.abort(), STALL_MS);
  let fault = "could not be reached. Check your connection.";
  try {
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
    return await archive.arrayBuffer();
  } catch {
    signal?.throwIfAborted();
    throw failure(name, fault);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} name
 * @param {ArrayBuffer} archive
 * @param {Unpacker} unpacker
 */
function unpack(name, archive, { worker, broken }) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(archive, [port2, archive]);
  /** @type {Promise<ArrayBuffer>} */
  const unpacked = new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => {
      if (typeof data !== "string") resolve(data);
      else reject(blamesPolicy(data) ? new Error(data) : failure(name, DAMAGED));
    };
  });
  return Promise.race([unpacked, broken]);
}
