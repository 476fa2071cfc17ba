// The code editor, built on CodeMirror. It is a separate download, made when a page first has code.
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  HighlightStyle,
  bracketMatching,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import { lineResults, setResults } from "./editor/line-results.js";
import { CallPicker } from "./editor/call-picker.js";
import { wrapping } from "./editor/wrapping.js";
import { make } from "./page/dom.js";

document.head.append(make("style", {}, STYLES.editor));

/** The height of the row with Run, which may cover the bottom of a pane. */
const BUTTONS_HEIGHT = 48;

// The same classes as Pygments gives the code that is highlighted at build time.
const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], class: "k" },
  { tag: tags.number, class: "mi" },
  { tag: tags.string, class: "s2" },
  { tag: tags.comment, class: "c1" },
]);

/** @type {import("@codemirror/state").StateEffectType<import("@codemirror/view").DecorationSet>} */
const setMarks = StateEffect.define();
const marks = StateField.define({
  create: () => Decoration.none,
  update: (old, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMarks))?.value ?? (docChanged ? Decoration.none : old),
  provide: (field) => EditorView.decorations.from(field),
});

/** @type {typeof createTensorEditor} */
const createEditor = (parent, { text, label, onRun, onEdit, onChoose }) => {
  const run = () => (onRun(), true);
  const view = new EditorView({
    parent,
    doc: text,
    extensions: [
      lineResults(onChoose),
      keymap.of([
        { key: "Ctrl-Enter", run },
        { key: "Mod-Enter", run },
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      [lineNumbers(), history(), bracketMatching(), indentUnit.of("    "), wrapping],
      [pythonLanguage, syntaxHighlighting(highlighting), marks],
      EditorView.contentAttributes.of({
        "aria-label": label,
        "aria-description": "After a run, Alt+Enter shows the step at the cursor.",
        tabindex: "0",
      }),
      EditorView.updateListener.of(({ docChanged, changes, state }) => {
        let removed = 0;
        changes.iterChangedRanges((from, to) => (removed += to - from));
        if (docChanged) onEdit(`${state.doc}`, removed);
      }),
    ],
  });

  const choose = (/** @type {number} */ step) =>
    onChoose({ do: "set", settings: { operation: `${step}` } }, true);
  const callPicker = new CallPicker(choose);

  /**
   * The editor position of a line and column. Python counts code points, and JavaScript UTF-16.
   * @param {number} number
   * @param {number} column
   */
  function offset(number, column) {
    const line = view.state.doc.line(Math.min(number, view.state.doc.lines));
    return line.from + [...line.text].slice(0, column).join("").length;
  }

  return {
    callPicker: callPicker.element,
    setText: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } }),
    replace(start, end, insert) {
      const characters = [...`${view.state.doc}`];
      const [from, to] = [start, end].map((count) => characters.slice(0, count).join("").length);
      const [changes, selection] = [{ from, to, insert }, { anchor: from + insert.length }];
      view.dispatch({
        changes,
        selection,
        scrollIntoView: true,
        annotations: isolateHistory.of("full"),
      });
      view.focus();
    },
    reveal({ line, column }) {
      const options = { y: /** @type {const} */ ("nearest"), yMargin: 70 };
      view.dispatch({ effects: EditorView.scrollIntoView(offset(line, column), options) });
    },
    scrollToLine(line, pane) {
      const scroll = () => {
        for (const scroller of pane ? [view.scrollDOM, pane] : [view.scrollDOM]) {
          const { top, height } = view.lineBlockAt(offset(line, 0));
          const start = view.documentTop + top - scroller.getBoundingClientRect().top;
          const room = scroller.clientHeight - (scroller === pane ? BUTTONS_HEIGHT : 0);
          if (start < 0 || start + height > room) scroller.scrollTop += start - (room - height) / 2;
        }
      };
      // The heights of lines are guesses until they have been in view.
      scroll();
      requestAnimationFrame(() => requestAnimationFrame(scroll));
    },
    mark(details) {
      const { span, errorLine, skipped = [] } = details ?? {};
      const ranges = skipped.map(({ line, reason }) => {
        const attributes = { class: "skipped-line", "data-reason": `not run: ${reason}` };
        return Decoration.line({ attributes }).range(offset(line, 0));
      });
      if (errorLine)
        ranges.push(Decoration.line({ class: "error-line" }).range(offset(errorLine, 0)));
      if (span) {
        const [from, to] = [offset(span.line, span.column), offset(span.end_line, span.end_column)];
        if (from < to) ranges.push(Decoration.mark({ class: "step-source" }).range(from, to));
      }
      view.dispatch({
        effects: [setMarks.of(Decoration.set(ranges, true)), setResults.of(details)],
      });
      callPicker.show(details);
    },
  };
};

Object.assign(globalThis, { createTensorEditor: createEditor });
