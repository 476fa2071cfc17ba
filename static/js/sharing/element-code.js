// Converts an embed.html URL into the HTML of an equivalent <tensor-explorer> element.
import { readLink } from "../page/links.js";

/** @type {Record<string, string>} */
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** @param {string} char */
const entity = (char) => ENTITIES[char] ?? `&#${char.charCodeAt(0)};`;

/**
 * Escape code as the element's content. In Markdown a blank line ends HTML and backticks end a
 * block, and reStructuredText expands tabs.
 * @param {string} code
 */
const asContent = (code) => code.replace(/[&<>`\t]|\n(?=\s*\n)/g, entity);

/** @param {Record<string, string | undefined>} attributes Empty ones are left out. */
const asAttributes = (attributes) =>
  Object.entries(attributes)
    .map(([name, value]) => (value ? ` ${name}="${value.replace(/[&<>"\t\n]/g, entity)}"` : ""))
    .join("");

/**
 * The text of the `settings` attribute, or null if a value needs quotes and has both kinds in it.
 * @param {Settings} settings
 */
function writeSettings(settings) {
  const entries = [];
  for (const [name, value] of Object.entries(settings)) {
    const quote = value.includes(";") ? ["'", '"'].find((char) => !value.includes(char)) : "";
    if (quote === undefined) return null;
    entries.push(`${name}=${quote}${value}${quote}`);
  }
  return entries.join("; ");
}

/**
 * @param {import("./embed-code.js").Embed} embed
 * @param {Record<string, string>} scriptAttributes More attributes of the script's tag.
 * @returns {string | null} Null if the element cannot hold these settings.
 */
export function elementCode({ src, title }, scriptAttributes) {
  const { searchParams, hash } = new URL(src);
  const { lesson, exercise, theme, ...query } = Object.fromEntries(searchParams);
  const { step, seed, explorer = query.explorer, settings: all } = readLink(hash);
  const { code, ...others } = all;
  const content = explorer === "playground" && code?.trim() ? code : "";
  const settings = writeSettings(content ? others : all);
  if (settings === null) return null;
  const attributes = { lesson, step, exercise, seed, explorer, settings, theme, title };
  const script = { src: new URL("tensor-explorer.js", src).href, ...scriptAttributes };
  const snippet = content && `<pre>\n${asContent(content)}\n</pre>`;
  // Markdown tools do not know the element, but they leave all that is in a <div> alone.
  return [
    `<script${asAttributes(script)} defer></script>`,
    `<div><tensor-explorer${asAttributes(attributes)}>${snippet}</tensor-explorer></div>`,
  ].join("\n");
}
