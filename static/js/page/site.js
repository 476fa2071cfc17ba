// Where the site is, and which files it has.
import { find } from "./dom.js";

/**
 * @type {{
 *   root: string,
 *   archives: Record<string, { path: string, bytes: number }>,
 *   scorm: Record<string, string> | null,
 *   history: {
 *     front: string,
 *     fingerprints: Record<string, string>,
 *     renamed: Record<string, string>,
 *     formerCodes: Record<string, string>,
 *     steps: Record<string, string[]>,
 *   },
 * }}
 */
const config = JSON.parse(find("#site-data").textContent ?? "");

export const root = new URL(config.root, location.href);
export const archives = config.archives;
/** What it takes to honour work and links from before the course was changed: see site/pages.py. */
export const courseHistory = config.history;
export const embedded = document.documentElement.classList.contains("embed");
/** In a SCORM package, the short name of each exercise. */
export const scormCodes = config.scorm;
/** What embed.html is asked for. Jupyter's IFrame may append a second query to the first. */
export const query = new URLSearchParams(embedded ? location.search.replaceAll("?", "&") : "");
