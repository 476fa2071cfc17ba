// Remembers the names of files that were dropped on the playground, but not their content.
import { progress, updateProgress } from "./progress.js";

const PREFIX = "playground/file/";
const MAX_FILES = 20;

/** The most recently dropped files, the oldest first. */
const remembered = () =>
  Object.entries(progress().typed)
    .filter(([key]) => key.startsWith(PREFIX) && /^\w+$/.test(key.slice(PREFIX.length)))
    .map(([key, filename]) => ({ name: key.slice(PREFIX.length), filename }));

/**
 * @param {string} name The variable.
 * @param {string} filename
 */
export function rememberFile(name, filename) {
  const surplus = remembered().slice(0, -MAX_FILES);
  updateProgress(({ typed }) => {
    for (const old of [{ name }, ...surplus]) delete typed[PREFIX + old.name];
    typed[PREFIX + name] = filename;
  });
}

/**
 * The remembered files that some code needs: it names them, and does not first assign to them.
 * @param {string} code
 */
export function filesUsedBy(code) {
  return remembered().filter(({ name, filename }) => {
    const first = code.match(new RegExp(`^[^#\\n]*?(?<![\\w.])${name}\\b(\\s*=[^=].*)?`, "m"));
    const isOwn = first?.[1] && !new RegExp(`\\b${name}\\b`).test(first[1]);
    return code.includes(filename) || (first && !isOwn);
  });
}
