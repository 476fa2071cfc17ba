// Starts Python twice with the worker's own runtime/pyodide.js: plainly, and then from the memory
// snapshot of that start. It fails if the private parts of Pyodide which that uses have changed.
// Usage: node check-start.mjs RUNTIME_SCRIPT PYODIDE
import { readFileSync } from "node:fs";

// Node 20 lacks this method, which every supported browser has.
ArrayBuffer.prototype.transfer ??= function (length) {
  const copy = new Uint8Array(length ?? this.byteLength);
  copy.set(new Uint8Array(this).subarray(0, length));
  return copy.buffer;
};

const [script, folder] = process.argv.slice(2);
// From its text, since an installed copy has no package.json to say that it is a module.
/** @type {typeof import("../../../../static/js/runtime/pyodide.js")} */
const { pyodideLoader, startPyodide, takeSnapshot } = await import(
  `data:text/javascript,${encodeURIComponent(readFileSync(script, "utf8"))}`
);

/**
 * @template T
 * @param {string} patch
 * @param {() => T | Promise<T>} work It fails by throwing, or by returning nothing.
 */
async function check(patch, work) {
  try {
    const result = await work();
    if (!result) throw new Error("it has no effect.");
    return result;
  } catch (error) {
    // Left to itself, Node would print the whole of Pyodide's minified source too.
    const reason = String(Object(error).message ?? error).slice(-2000);
    console.error(`The patch for ${patch}, in runtime/pyodide.js, no longer fits: ${reason}`);
    process.exit(1);
  }
}

const read = (/** @type {string} */ name) => readFileSync(`${folder}/${name}`);
const load = await check("Pyodide's scripts", () =>
  pyodideLoader(read("pyodide.js"), read("pyodide.asm.mjs"), { indexURL: folder }),
);
// Without the app: compiling that from its source would grow the heap, which cannot be restored.
const snapshot = await check("making Pyodide's snapshot", async () => {
  const pyodide = await startPyodide(load, undefined);
  pyodide.runPython("is_restored = True");
  return takeSnapshot(pyodide);
});
await check("restoring Pyodide's snapshot", async () =>
  (await startPyodide(load, snapshot)).runPython("is_restored"),
);
