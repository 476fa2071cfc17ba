// Helpers for the DOM, the page's own events, and notices.

/**
 * Find an element that the templates are known to have, or throw.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
export function find(selector, parent = document) {
  const element = parent.querySelector(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (element);
}

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
export function findAll(selector, parent = document) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

/**
 * Handle an event on whatever matches a selector inside `parent`, now or later.
 * @template {keyof HTMLElementEventMap} K
 * @param {Element | Document} parent
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLInputElement, event: HTMLElementEventMap[K]) => void} handler
 */
export function on(parent, type, selector, handler) {
  parent.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element) handler(/** @type {any} */ (element), /** @type {any} */ (event));
  });
}

/**
 * Create an element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Tell the rest of the page that something happened: "python", "frame", "pick", "step", "answer",
 * "verdict", "help", "presenting", "progress", "displaced" or "unreadable".
 * @param {string} name
 * @param {unknown} [detail]
 */
export function emit(name, detail) {
  document.dispatchEvent(new CustomEvent(`tensor:${name}`, { detail }));
}

/**
 * @param {string} name
 * @param {(detail: any) => void} handler
 * @param {AbortSignal} [signal]
 */
export function listen(name, handler, signal) {
  const pass = (/** @type {Event} */ event) => handler(/** @type {CustomEvent} */ (event).detail);
  document.addEventListener(`tensor:${name}`, pass, { signal });
}

/**
 * Show a notice above the explorer, until it is dismissed or its topic is cleared.
 * @param {Topic} topic A topic has one message at a time.
 * @param {string} message
 * @param {() => void} [retry]
 * @param {HTMLElement[]} offers Further buttons.
 */
export function notify(topic, message, retry, ...offers) {
  const button = make("button", { type: "button" }, retry ? "Retry" : "Dismiss");
  const notice = make("p", { className: "notice" }, make("span", {}, message), ...offers, button);
  notice.dataset.topic = topic;
  button.addEventListener("click", () => {
    notice.remove();
    retry?.();
  });
  clearNotices(topic);
  find("#notices").append(notice);
}

/**
 * Remove the notices on some topics.
 * @param {Topic[]} topics
 */
export function clearNotices(...topics) {
  for (const topic of topics) document.querySelector(`#notices [data-topic=${topic}]`)?.remove();
}

/**
 * @param {Blob} content
 * @param {string} filename
 */
export function download(content, filename) {
  const href = URL.createObjectURL(content);
  make("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A short name that is unlikely to be given twice. */
export const randomName = () => Math.random().toString(36).slice(2, 10);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Wait up to half a second for Python's answer to be shown, before work that blocks the page. */
export async function waitUntilIdle() {
  const latest = performance.now() + 500;
  do await sleep(15);
  while (document.documentElement.hasAttribute("data-busy") && performance.now() < latest);
}
