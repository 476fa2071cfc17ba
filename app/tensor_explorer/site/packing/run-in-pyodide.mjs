// Runs a Python script in Pyodide, with the wheels, the app and an output folder mounted.
// Usage: node run-in-pyodide.mjs NODE_MODULES SITE_PACKAGES PACKAGE OUT SCRIPT TASK
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [modules, sitePackages, app, out, script, task] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${modules}/pyodide/pyodide.mjs`).href);

// Panel looks this name up as it is imported, and never calls it.
Object.assign(globalThis, { XMLHttpRequest: class {} });

// Without the columns for tracebacks, bytecode is about a fifth smaller.
const env = { PYTHONOPTIMIZE: "2", PYTHONNODEBUGRANGES: "1", PYTHONDONTWRITEBYTECODE: "1" };
const pyodide = await loadPyodide({ env });
const mounts = {
  "/lib/python3.14/site-packages": sitePackages,
  "/app/tensor_explorer": app,
  "/out": out,
};
for (const [inside, outside] of Object.entries(mounts)) pyodide.mountNodeFS(inside, outside);
pyodide.pyimport("sys").argv.append(task);
try {
  pyodide.runPython(readFileSync(script, "utf8"));
} catch (error) {
  // Left to itself, Node would print the whole of Pyodide's minified source too.
  console.error(String(error));
  process.exit(1);
}
