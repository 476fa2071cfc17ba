// Runs the scripts that come after the page's own: the editor's, and those of the Panel view.
import { parseTar } from "nanotar";

import { download, unpack } from "./archives.js";
import { lull, make } from "../page/dom.js";

/** Bokeh's largest modules, in the order in which its main module would load them. */
const BOKEH_PARTS = ["index", "models/annotations", "models/glyphs", "models/tools"];

/** @param {string} text */
const run = (text) => document.head.append(make("script", { text }));

/**
 * @param {string} name An archive.
 * @param {(scripts: string[]) => unknown} use
 * @returns {() => Promise<unknown>} Does it once, or again after a failure.
 */
function once(name, use) {
  const load = async () =>
    use(parseTar(await unpack(name, await download(name))).map(({ text }) => text));
  /** @type {Promise<unknown> | null} */
  let loading = null;
  return () => {
    loading ??= load();
    loading.catch(() => (loading = null));
    return loading;
  };
}

export const loadEditor = once("editor", ([editor]) => run(editor));

// Left to itself, Bokeh would load its 600 modules in one task, and hold up a click for as long.
export const loadView = once("view", async ([bokeh, ...plugins]) => {
  const pieces = [
    () => run(bokeh.replace('], 0, {"main":', '], "version", {"main":')),
    ...BOKEH_PARTS.map((part) => () => Bokeh.require(part)),
    () => Bokeh.register_plugin({}, "main"),
    ...plugins.map((plugin) => () => run(plugin)),
  ];
  for (const piece of pieces) await lull().then(piece);
});
