// Notes which words and pictures of a presented step are wholly in view, and returns those that
// have not been since the last call with `isNew`.
export default (isNew) => {
  if (isNew) window.wasRead = new Set();
  const parentOf = (node) => node.parentElement ?? node.parentNode?.host;
  const clips = new Map([[undefined, [0, 0, innerWidth, innerHeight]]]);
  const clipOf = (element) => {
    if (!clips.has(element)) {
      const outer = clipOf(parentOf(element));
      const { left, top, right, bottom } = element.getBoundingClientRect();
      const { overflow, display } = getComputedStyle(element);
      const own = [left, top, right, bottom].map((edge, side) =>
        Math[side < 2 ? "max" : "min"](edge, outer[side]),
      );
      const isOpen = overflow === "visible" || display === "contents" || element.matches("html");
      clips.set(element, isOpen ? outer : own);
    }
    return clips.get(element);
  };

  const [unread, counts] = [[], {}];
  const note = (name, element, { left, top, right, bottom }) => {
    const [x0, y0, x1, y1] = clipOf(element);
    const key = `${name}#${(counts[name] = (counts[name] ?? 0) + 1)}`;
    if (left >= x0 - 3 && right <= x1 + 3 && top >= y0 - 3 && bottom <= y1 + 3)
      window.wasRead.add(key);
    if (!window.wasRead.has(key)) unread.push(name);
  };
  const visit = (node) => {
    if (node instanceof Text && parentOf(node).checkVisibility({ visibilityProperty: true })) {
      for (const { 0: word, index } of node.data.matchAll(/\S{1,8}/g)) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        for (const box of range.getClientRects()) note(word, parentOf(node), box);
      }
    } else if (node instanceof HTMLImageElement && node.checkVisibility()) {
      const { x, y, width, height } = node.getBoundingClientRect();
      for (let band = 0; band < 40; band++)
        note(
          node.alt,
          parentOf(node),
          new DOMRect(x, y + (band * height) / 40, width, height / 40),
        );
    } else if (!node.matches?.(".cm-gutters, .cm-announced, .arriving, .print-only")) {
      if (node instanceof Element && getComputedStyle(node).display === "none") return;
      (node.shadowRoot ?? node).childNodes.forEach(visit);
    }
  };
  document.querySelectorAll(".step.current, .stage .words").forEach(visit);
  return unread;
};
