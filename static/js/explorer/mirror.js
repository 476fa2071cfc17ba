// The page's copy of one Panel pane. It is drawn unseen, and then takes the place of the still.
import { lull, make } from "../page/dom.js";

/**
 * Bokeh takes in a table over several turns, and fails if another table or a new size comes
 * meanwhile. So tables go last, without those that a later one replaces.
 * @param {BokehEvent[]} events
 */
function digestible(events) {
  const tables = events.filter(({ attr }) => attr === "data");
  const isMoot = (/** @type {BokehEvent} */ old, /** @type {number} */ at) =>
    tables
      .slice(at + 1)
      .some(({ kind, model }) => kind !== "ColumnsPatched" && model.id === old.model.id);
  return [
    ...events.filter(({ attr }) => attr !== "data"),
    ...tables.filter((old, at) => !isMoot(old, at)),
  ];
}

/** @param {any} view */
function remove(view) {
  Bokeh.documents.splice(Bokeh.documents.indexOf(view.model.document), 1);
  view.remove();
}

export class Mirror {
  /** @type {any} The view of the Bokeh document's root. */ view = null;
  /** @type {HTMLElement | null} */ #host = null;
  /** @type {BokehEvent[]} Events that have come, and have not been applied. */ #held = [];

  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.parent = parent;
  }

  /**
   * A whole document comes from each new Python. It is drawn unseen: first empty, and then with
   * one held change at a time, so that a click can be answered in between.
   * @param {any} doc
   */
  async embed(doc) {
    this.clear();
    const host = (this.#host = make("div", { className: "live arriving" }));
    this.parent.append(host);
    Bokeh.logger.set_level("warn");
    await lull();
    const [view] = (await Bokeh.embed.embed_item({ doc, root_id: doc.roots[0].id }, host)).roots;
    await view.ready;
    for (const event of host === this.#host ? digestible(this.#held.splice(0)) : []) {
      await lull();
      view.model.document.apply_json_patch({ events: [event] });
    }
    await lull();
    await view.ready;
    if (host === this.#host) this.view = view;
    else remove(view);
  }

  /** @param {Changes | undefined} changes */
  hold(changes) {
    this.#held.push(...(changes?.events ?? []));
  }

  /** Apply what is held. */
  update() {
    const events = digestible(this.#held.splice(0));
    if (events.length) this.view.model.document.apply_json_patch({ events });
  }

  /** Show it in place of whatever was there. */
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
