// Starts Pyodide from the text of its scripts, and makes and restores snapshots of its memory.
// All our uses of its private parts are here. site/packing/check-start.mjs runs them in the build.

/** @typedef {import("pyodide").PyodideAPI} Pyodide */
/** @typedef {(options: object) => Promise<Pyodide>} Loader */

/** The size of a block of memory, in 32-bit words. */
const BLOCK = 1024;

/**
 * Compress memory by dropping the blocks that are all zeros, as much of it is.
 * @param {Int32Array<ArrayBuffer>} memory It is overwritten, since a second copy would take time.
 * @returns {ArrayBuffer} The other blocks, then their positions, and last the memory's length.
 */
function withoutZeros(memory) {
  const places = [];
  for (let place = 0; place < memory.length; place += BLOCK) {
    const end = Math.min(place + BLOCK, memory.length);
    let at = place;
    while (at < end && !memory[at]) at++;
    if (at === end) continue;
    memory.copyWithin(places.length * BLOCK, place, end);
    places.push(place);
  }
  const [index, start] = [[...places, memory.length], places.length * BLOCK];
  const packed = memory.buffer.transfer(4 * (start + index.length));
  new Int32Array(packed).set(index, start);
  return packed;
}

/** @param {Int32Array} packed */
function withZeros(packed) {
  const count = (packed.length - 1) / (BLOCK + 1);
  const memory = new Int32Array(packed[packed.length - 1]);
  for (const [number, place] of packed.subarray(count * BLOCK, -1).entries()) {
    const length = Math.min(BLOCK, memory.length - place);
    memory.set(packed.subarray(number * BLOCK, number * BLOCK + length), place);
  }
  return memory.buffer;
}

/**
 * Run one of Pyodide's scripts. Importing it from a data: address would take twice as long.
 * @param {Uint8Array} source
 * @returns {unknown} Its default export, if it is a module.
 */
function evaluate(source) {
  const text = new TextDecoder().decode(source);
  const body = text.replaceAll("import.meta", "meta").replace("export default", "return");
  return new Function("meta", `"use strict";${body}`)({ url: "file:///pyodide/" });
}

/**
 * Run Pyodide's two scripts, and return its `loadPyodide` with some options filled in.
 * @param {Uint8Array} script The content of pyodide.js.
 * @param {Uint8Array} moduleScript The content of pyodide.asm.mjs.
 * @param {object} options
 * @returns {Loader}
 */
export function pyodideLoader(script, moduleScript, options) {
  evaluate(script);
  const { loadPyodide } = Object(globalThis);
  const createPyodideModule = evaluate(moduleScript);
  if (!loadPyodide || !createPyodideModule) throw new Error("Pyodide's exports were not found.");
  return (more) => loadPyodide({ ...options, createPyodideModule, ...more });
}

/**
 * Start Pyodide from a snapshot or, if there is none, in a way that lets `takeSnapshot` make one.
 * @param {Loader} load
 * @param {ArrayBuffer | undefined} snapshot
 */
export const startPyodide = (load, snapshot) =>
  load(snapshot ? { _loadSnapshot: withZeros(new Int32Array(snapshot)) } : { _makeSnapshot: true });

/**
 * Copy Python's memory, without its files. Pyodide can restore it only if no shared library, such
 * as NumPy's, was loaded, and if the heap has not grown beyond its initial size.
 * @param {Pyodide} pyodide
 */
export const takeSnapshot = (pyodide) =>
  withoutZeros(new Int32Array(Object(pyodide).makeMemorySnapshot().buffer));
