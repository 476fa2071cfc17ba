// A CodeMirror extension that wraps long lines with an indent, preferably before a comment or a
// method, and never within a short bracket such as (1, 2).
import { Decoration, EditorView, ViewPlugin } from "@codemirror/view";

/** Deeper indentation would leave a phone no room for the rest of the line. */
const MAX_INDENT = 16;
const LONGEST_LINE = 400;
const PARTS = /(?<together>\([^()#]{1,22}\))|(?<link>(?<=[)\]])\.(?=\w))/g;
const [together, link] = ["together", "link"].map((name) => Decoration.mark({ class: name }));

/** @param {EditorView} view */
function decorations({ state, viewport }) {
  const ranges = [];
  for (let at = viewport.from; at <= viewport.to;) {
    const { from, to, text } = state.doc.lineAt(at);
    const indent = Math.max(text.search(/\S/), 0);
    const style = `--hang: ${Math.min(indent, MAX_INDENT) + 2}ch`;
    const kind = text[indent] === "#" ? "" : "has-code";
    ranges.push(Decoration.line({ attributes: { style }, class: kind }).range(from));
    const code = text.slice(0, LONGEST_LINE).split("#")[0];
    for (const { index, groups, 0: part } of code.matchAll(PARTS))
      ranges.push((groups?.link ? link : together).range(from + index, from + index + part.length));
    at = to + 1;
  }
  return Decoration.set(ranges, true);
}

export const wrapping = [
  EditorView.lineWrapping,
  ViewPlugin.define((view) => ({ view }), { decorations: ({ view }) => decorations(view) }),
];
