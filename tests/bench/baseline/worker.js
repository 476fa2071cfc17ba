import { loadPyodide } from "./pyodide.mjs";

const archive = fetch("packages.zip").then((response) => response.arrayBuffer());
const source = fetch("app.py").then((response) => response.text());
const pyodide = await loadPyodide({ env: { PANEL_CDN_ROOT: new URL("cdn/", location).href } });
pyodide.unpackArchive(await archive, "zip", { extractDir: "/lib/python3.14/site-packages" });
const [docs, items, roots] = await pyodide.runPythonAsync(`${await source}\nawait write_doc()`);

onmessage = ({ data }) => {
  if (data !== "embedded") return pyodide.globals.get("receive")(data);
  pyodide.globals.get("link")((patch, buffers) => postMessage({ patch, buffers }));
  postMessage({});
};
postMessage({ docs, items, roots });
