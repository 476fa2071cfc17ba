// Where the site is, and which files it has.
import { find } from "./dom.js";

/** @type {{ root: string, archives: Record<string, { path: string, bytes: number }> }} */
const config = JSON.parse(find("#site-data").textContent ?? "");

export const root = new URL(config.root, location.href);
export const archives = config.archives;
export const embedded = document.documentElement.classList.contains("embed");
