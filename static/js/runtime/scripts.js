// Downloads and runs the scripts that load after the page: the editor, Bokeh and Panel.
import { parseTar } from "nanotar";

import { download } from "./archives.js";
import { waitUntilIdle, make } from "../page/dom.js";

/** @param {string} text */
const run = (text) => document.head.append(make("script", { text }));

/**
 * Make a function that downloads an archive and uses its files: once, or again after a failure.
 * @param {string} name
 * @param {(texts: string[]) => unknown} use
 * @returns {() => Promise<unknown>}
 */
function once(name, use) {
  const load = async () => {
    const { unpacked } = await download(name);
    return use(parseTar(await unpacked).map(({ text }) => text));
  };
  /** @type {Promise<unknown> | null} */
  let loading = null;
  return () => {
    loading ??= load();
    loading.catch(() => (loading = null));
    return loading;
  };
}

export const loadEditor = once("editor", ([editor]) => run(editor));

// Bokeh loads in chunks, so that it never holds up a click for long. site/packing/patches.py has
// patched its script for that, and lists its largest modules in the archive's first file.
export const loadView = once("view", async ([modules, bokeh, ...plugins]) => {
  const chunks = [
    () => run(bokeh),
    ...JSON.parse(modules).map((/** @type {string} */ name) => () => Bokeh.require(name)),
    () => Bokeh.register_plugin({}, "main"),
    ...plugins.map((plugin) => () => run(plugin)),
  ];
  for (const chunk of chunks) await waitUntilIdle().then(chunk);
});
