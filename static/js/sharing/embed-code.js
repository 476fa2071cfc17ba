// Writes the markup that embeds an explorer in each kind of site, such as MkDocs or Jupyter.
import { make } from "../page/dom.js";
import { elementCode } from "./element-code.js";

/** @typedef {{ src: string, title: string, height: number }} Embed */

/**
 * @typedef {object} Host
 * @property {string} advice
 * @property {(embed: Embed) => string} frame The text for a frame of a fixed height.
 * @property {(embed: Embed) => string | null} [element] For a host that lets a page have scripts.
 */

/**
 * Write an iframe's tag. The browser serialises it, so whatever is in a title stays text.
 * @param {Embed} embed
 * @param {Record<string, string>} more
 */
function iframe({ src, title, height }, more) {
  const frame = make("iframe", { src, title, width: "100%", height: `${height}` });
  for (const [name, value] of Object.entries({ ...more, allow: "fullscreen", style: "border: 0" }))
    frame.setAttribute(name, value);
  return frame.outerHTML;
}

/**
 * Describe a host that accepts raw HTML.
 * @param {string} advice
 * @param {(html: string) => string} wrap Marks the HTML as raw, in the host's language.
 * @param {Record<string, string>} more Attributes for whichever tag loads from this site.
 * @returns {Host}
 */
function htmlHost(advice, wrap = (html) => html, more = {}) {
  return {
    advice,
    frame: (embed) => wrap(iframe(embed, { loading: "lazy", ...more })),
    element(embed) {
      const html = elementCode(embed, more);
      return html && wrap(html);
    },
  };
}

/** @type {Record<string, Host>} */
export const EMBED_CODE = {
  "Any web page": htmlHost("Paste it into the page’s HTML."),
  "Canvas or Moodle": {
    advice: "Switch the page’s editor to its HTML view, and paste it there.",
    frame: (embed) => iframe(embed, {}),
  },
  MkDocs: htmlHost("Paste it into the Markdown, between blank lines."),
  "Sphinx (MyST)": htmlHost("Paste it into the .md file, between blank lines."),
  "Sphinx (reStructuredText)": htmlHost(
    "Paste it into the .rst file, between blank lines.",
    (html) => `.. raw:: html\n\n${html.replace(/^/gm, "   ")}`,
  ),
  Quarto: htmlHost(
    "Paste it into the .qmd file, between blank lines.",
    (html) => ["```{=html}", html, "```"].join("\n"),
    // Or `embed-resources: true` copies the file into the page, away from the rest of the site.
    { "data-external": "1" },
  ),
  Jupyter: {
    advice: "Run it in a code cell.",
    frame: ({ src, height }) =>
      `from IPython.display import IFrame\n\nIFrame(${JSON.stringify(src)}, "100%", ${height})`,
  },
};
