// Answers each line of JSON on standard input by calling tests.fidelity.engines.answer in Pyodide.
// Usage: node pyodide-server.mjs PROJECT SITE_PACKAGES
import process from "node:process";
import { createInterface } from "node:readline";
import { loadPyodide } from "pyodide";

const [project, sitePackages] = process.argv.slice(2);
// As on the site, docstrings and asserts are stripped.
const env = { PYTHONOPTIMIZE: "2", PYTHONDONTWRITEBYTECODE: "1" };
const pyodide = await loadPyodide({ env, stdout: (text) => process.stderr.write(`${text}\n`) });
pyodide.mountNodeFS("/lib/python3.14/site-packages", sitePackages);
pyodide.mountNodeFS("/project", project);
pyodide.pyimport("sys").path.extend(["/project/app", "/project"]);

// Left to itself, Node would print the whole of Pyodide's minified source with an error.
process.on("uncaughtException", (error) => {
  process.stderr.write(`${error}\n`);
  process.exit(1);
});

const { answer } = pyodide.pyimport("tests.fidelity.engines");
for await (const request of createInterface({ input: process.stdin })) {
  process.stdout.write(`${answer(request)}\n`);
}
