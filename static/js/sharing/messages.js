// Sends and validates messages between the app's iframe and its host page: see docs/embedding.md.

const VERSION = 1;

/** For each type of message, the type of each of its fields. */
const SCHEMAS = {
  python: { state: "string" },
  height: { height: "number" },
  select: { explorer: "string", settings: "object", selection: "string" },
  answer: { exercise: "string", correct: "boolean", answer: "string" },
  start: {},
  open: { link: "string" },
  theme: { theme: "string" },
};

/**
 * @param {Window | null} target
 * @param {keyof SCHEMAS} type
 * @param {object} [fields]
 */
export function post(target, type, fields) {
  // Any page may be the host, and a sandboxed one has no origin to address.
  target?.postMessage({ tensorExplorer: VERSION, type, ...fields }, "*");
}

/**
 * The type and the known fields of a message, if it comes from `source` and has the right shape.
 * @param {MessageEvent} event
 * @param {Window | null} source
 * @returns {[type?: keyof SCHEMAS, fields?: any]}
 */
export function accept({ source: sender, data }, source) {
  if (!source || sender !== source || data?.tensorExplorer !== VERSION) return [];
  const [, shape] = Object.entries(SCHEMAS).find(([type]) => type === data.type) ?? [];
  const fields = Object.entries(shape ?? {});
  if (!shape || fields.some(([name, kind]) => data[name] === null || typeof data[name] !== kind))
    return [];
  return [data.type, Object.fromEntries(fields.map(([name]) => [name, data[name]]))];
}
