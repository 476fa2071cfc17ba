// A CodeMirror extension that shows each line's result in a *mark* at its end. A click chooses the
// step (tensor operation) to draw. After an edit the marks move with their lines, until a run.
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType, keymap } from "@codemirror/view";

import { make } from "../page/dom.js";
import { plain, shapeElement } from "./shapes.js";

/** @typedef {import("@codemirror/state").EditorState} EditorState */
/** @typedef {{ from: number, to: number, mark: Mark }} Placed A mark and its line's code range. */

/** The widget at the end of one line, with its result's shape and flags such as "copy". */
class Mark extends WidgetType {
  /**
   * @param {LineResult} result
   * @param {boolean} isCurrent
   */
  constructor(result, isCurrent) {
    super();
    this.result = result;
    this.isCurrent = isCurrent;
    this.key = JSON.stringify([result, isCurrent]);
  }

  get spoken() {
    return [plain(this.result.text), ...Object.keys(this.result.flags)].filter(Boolean).join(", ");
  }

  /** @param {Mark} other */
  eq(other) {
    return other.key === this.key;
  }

  toDOM() {
    const { text, flags, step } = this.result;
    const parts = Object.entries(flags).map(([word, target]) => {
      const flag = make("span", { className: "flag" });
      Object.assign(flag.dataset, { text: word, operation: target ?? "" });
      return flag;
    });
    if (text.length) parts.push(shapeElement(text));
    const className = this.isCurrent ? "result chosen" : "result";
    const mark = make("span", { className, ariaHidden: "true" }, ...parts);
    mark.dataset.operation = `${step ?? ""}`;
    return mark;
  }

  ignoreEvent() {
    return false;
  }
}

/**
 * Sets a run's results. Null marks the current ones as stale: the picture shows other code.
 * @type {import("@codemirror/state").StateEffectType<RunDetails | null>}
 */
export const setResults = StateEffect.define();

/**
 * @param {EditorState} state
 * @param {RunDetails} details
 * @returns {Placed[]}
 */
function placeMarks({ doc }, { lines = [], step, span }) {
  const shown = lines.filter(({ line }) => line >= 1 && line <= doc.lines);
  return shown.map((result) => {
    const { from, to, text } = doc.line(result.line);
    const isCurrent = result.line === span?.line || (Boolean(step) && result.step === step);
    return { from: from + Math.max(text.search(/\S/), 0), to, mark: new Mark(result, isCurrent) };
  });
}

/**
 * Move marks along with an edit. A mark is dropped when all of its line's code is replaced.
 * @param {Placed[]} marks
 * @param {import("@codemirror/state").ChangeSet} changes
 */
function moveMarks(marks, changes) {
  changes.iterChangedRanges((start, end) => {
    marks = marks.filter(({ from, to }) => from < start || to > end);
  });
  return marks.map(({ from, to, mark }) => ({
    from: changes.mapPos(from, 1),
    to: changes.mapPos(to, -1),
    mark,
  }));
}

const results = StateField.define({
  create: () => ({ marks: /** @type {Placed[]} */ ([]), isStale: true }),
  update(old, { effects, changes, docChanged, state }) {
    const details = effects.find((effect) => effect.is(setResults))?.value;
    if (details) return { marks: placeMarks(state, details), isStale: false };
    if (docChanged) return { marks: moveMarks(old.marks, changes), isStale: true };
    return details === null ? { ...old, isStale: true } : old;
  },
});

const decorations = EditorView.decorations.compute([results], (state) => {
  // Of lines that an edit has joined, only one keeps its mark.
  const ends = new Map(
    state.field(results).marks.map(({ from, mark }) => [state.doc.lineAt(from).to, mark]),
  );
  const ranges = [...ends].map(([end, widget]) =>
    Decoration.widget({ widget, side: 1 }).range(end),
  );
  return Decoration.set(ranges, true);
});

/**
 * What a screen reader says of the line that the cursor is on.
 * @param {EditorState} state
 */
function announcement(state) {
  const { marks, isStale } = state.field(results);
  const { number } = state.doc.lineAt(state.selection.main.head);
  const found = !isStale && marks.find(({ mark }) => mark.result.line === number);
  return found ? `Line ${number}: ${found.mark.spoken}` : "";
}

/** @param {EditorOptions["onChoose"]} choose */
export function lineResults(choose) {
  /**
   * @param {EditorState} state
   * @param {number} position
   */
  function chooseAt(state, position) {
    if (state.field(results).isStale) return;
    const { number, from } = state.doc.lineAt(position);
    choose({ do: "line", line: number, column: [...state.sliceDoc(from, position)].length });
  }

  /** @param {EditorView} view */
  function chooseAtCursor(view) {
    const { state } = view;
    const stale = state.field(results).isStale && "Run the code to see its steps.";
    chooseAt(state, state.selection.main.head);
    view.dispatch({ effects: EditorView.announce.of(stale || "Showing this line’s step.") });
    return true;
  }

  const markAt = (/** @type {Event} */ { target }) =>
    /** @type {HTMLElement | null} */ (Object(target).closest?.("[data-operation]"));

  return [
    results,
    decorations,
    EditorView.editorAttributes.from(results, ({ isStale }) => ({ class: isStale ? "stale" : "" })),
    keymap.of([{ key: "Alt-Enter", run: chooseAtCursor }]),
    EditorView.domEventHandlers({
      // A press on a mark leaves the cursor and the focus alone, and so raises no keyboard.
      mousedown: (event) => Boolean(markAt(event)),
      click(event, view) {
        const { state } = view;
        const operation = markAt(event)?.dataset.operation;
        if (operation && !state.field(results).isStale)
          choose({ do: "set", settings: { operation } });
        if (markAt(event) || !state.selection.main.empty) return;
        // Find the character under the pointer. `pos` is only the nearer of its two sides.
        const { pos, assoc } = view.posAndSideAtCoords({ x: event.x, y: event.y }, false);
        const isOnCode = assoc < 0 && event.x < (view.coordsAtPos(pos, -1)?.left ?? 0);
        chooseAt(state, isOnCode ? pos - 1 : pos);
      },
    }),
    EditorView.updateListener.of(({ view, state, startState, selectionSet }) => {
      const words = selectionSet && announcement(state);
      if (words && words !== announcement(startState))
        view.dispatch({ effects: EditorView.announce.of(words) });
    }),
  ];
}
