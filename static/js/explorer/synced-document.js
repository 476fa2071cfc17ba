// The page's copy of a Bokeh document in Python, kept in step by patches. It is drawn while hidden,
// and then replaces the SVG.
import { waitUntilIdle, make } from "../page/dom.js";

/**
 * Put data events last, and drop those that a later one replaces. Bokeh applies new data
 * asynchronously, and fails if more data or a new size comes meanwhile.
 * @param {BokehEvent[]} events
 */
function inSafeOrder(events) {
  const tables = events.filter(({ attr }) => attr === "data");
  const isReplaced = (/** @type {BokehEvent} */ old, /** @type {number} */ at) =>
    tables
      .slice(at + 1)
      .some(({ kind, model }) => kind !== "ColumnsPatched" && model.id === old.model.id);
  return [
    ...events.filter(({ attr }) => attr !== "data"),
    ...tables.filter((old, at) => !isReplaced(old, at)),
  ];
}

/** @param {any} view */
function remove(view) {
  Bokeh.documents.splice(Bokeh.documents.indexOf(view.model.document), 1);
  view.remove();
}

export class SyncedDocument {
  /** @type {any} The view of the Bokeh document's root. */ view = null;
  /** @type {HTMLElement | null} */ #host = null;
  /** @type {BokehEvent[]} Events that have come, and have not been applied. */ #held = [];

  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.parent = parent;
  }

  /**
   * Draw the whole document that a new worker sends, while hidden. It is drawn empty and then gets
   * one queued event at a time, so that a click can be answered in between.
   * @param {any} doc
   */
  async embed(doc) {
    this.clear();
    const host = (this.#host = make("div", { className: "live arriving" }));
    this.parent.append(host);
    Bokeh.logger.set_level("warn");
    await waitUntilIdle();
    const [view] = (await Bokeh.embed.embed_item({ doc, root_id: doc.roots[0].id }, host)).roots;
    await view.ready;
    for (const event of host === this.#host ? inSafeOrder(this.#held.splice(0)) : []) {
      await waitUntilIdle();
      view.model.document.apply_json_patch({ events: [event] });
    }
    await waitUntilIdle();
    await view.ready;
    if (host === this.#host) this.view = view;
    else remove(view);
  }

  /** @param {Changes | undefined} changes Their events are queued until `update`. */
  hold(changes) {
    this.#held.push(...(changes?.events ?? []));
  }

  /** Apply the queued events. */
  update() {
    const events = inSafeOrder(this.#held.splice(0));
    if (events.length) this.view.model.document.apply_json_patch({ events });
  }

  /** Show the document in place of the SVG. */
  reveal() {
    for (const old of this.parent.querySelectorAll(".still, .drawn")) old.remove();
    this.#host?.classList.remove("arriving");
  }

  clear() {
    if (this.view) remove(this.view);
    this.#host?.remove();
    [this.view, this.#host, this.#held] = [null, null, []];
  }
}
