// Measures what of the explorer and the step is in view. Shares run from 0 to 1.
export default () => {
  /** The part of a rectangle that no scrolling or clipping ancestor of `element` hides. */
  function share(rectangle, element) {
    let { left, top, right, bottom } = rectangle;
    const clip = (box) => {
      [left, top] = [Math.max(left, box.left), Math.max(top, box.top)];
      [right, bottom] = [Math.min(right, box.right), Math.min(bottom, box.bottom)];
    };
    for (let at = element; at; at = at.parentElement ?? at.getRootNode().host) {
      if (getComputedStyle(at).overflowY !== "visible") clip(at.getBoundingClientRect());
    }
    clip(new DOMRect(0, 0, innerWidth, innerHeight));
    const area = Math.max(right - left, 0) * Math.max(bottom - top, 0);
    return Math.round((100 * area) / (rectangle.width * rectangle.height || 1)) / 100;
  }
  const seen = (element) => (element ? share(element.getBoundingClientRect(), element) : 0);

  /** The live picture: its element, the sizes of its text, and how much of each selection shows. */
  function canvasPicture() {
    const plot = Bokeh.index.roots.findLast((root) => root.canvas_view);
    const data = (name) => plot.model.document.get_model_by_name(name).data;
    const canvas = plot.el.getBoundingClientRect();
    const scale = canvas.width / plot.model.x_range.end;
    const rings = data("rings");
    const selected = rings.ink.flatMap((ink, row) => {
      const [x, y, width, height] = ["x", "y", "width", "height"].map((k) => rings[k][row] * scale);
      const box = new DOMRect(canvas.x + x - width / 2, canvas.y + y - height / 2, width, height);
      return ink === getComputedStyle(document.querySelector(".explorer")).backgroundColor
        ? [share(box, plot.el)]
        : [];
    });
    const sizes = [...data("cells").size, ...data("labels").size].map(parseFloat);
    return { element: plot.el, sizes, selected };
  }

  /** The same for the still, which is scaled to its box. */
  function stillPicture() {
    const element = [...document.querySelectorAll(".still svg")].find((e) => e.checkVisibility());
    const sizes = [...element.querySelectorAll("text")].map(
      (text) => parseFloat(getComputedStyle(text).fontSize) * element.getScreenCTM().a,
    );
    const selected = [...element.querySelectorAll('[stroke="var(--paper)"]')].map(seen);
    return { element, sizes, selected };
  }

  /** How much shows of the first sentence under the step's heading. */
  function firstSentence() {
    const paragraph = document.querySelector(".current :is(h2 + p, h2 + .exercise .ask)");
    if (!paragraph) return null;
    const [first] = new Intl.Segmenter("en", { granularity: "sentence" }).segment(
      paragraph.textContent.replaceAll("\n", " "),
    );
    const range = new Range();
    const walker = document.createTreeWalker(paragraph, NodeFilter.SHOW_TEXT);
    range.selectNodeContents(paragraph);
    for (let left = first.segment.trimEnd().length; left > 0; left -= walker.currentNode.length)
      range.setEnd(walker.nextNode(), Math.min(left, walker.currentNode.length));
    return share(range.getBoundingClientRect(), paragraph);
  }

  const isLive = document.documentElement.dataset.view === "live";
  const { element, sizes, selected } = isLive ? canvasPicture() : stillPicture();
  const words = isLive
    ? Bokeh.index.roots.findLast((root) => root.model.type.endsWith("HTML")).shadow_el
    : document.querySelector(".words");
  for (const root of [document.body, words]) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const { parentElement: parent, data: text } = walker.currentNode;
      if (
        text.trim() &&
        parent?.checkVisibility() &&
        !parent.closest(".aria-grids, .unseen, sub, sup")
      )
        sizes.push(parseFloat(getComputedStyle(parent).fontSize));
    }
  }
  return {
    heading: seen(document.querySelector(".current h2")),
    sentence: firstSentence(),
    picture: seen(element),
    selected,
    readout: seen(words.querySelector("[data-testid=selection]")),
    value: seen(words.querySelector("[data-testid=selection] p")),
    buttons: Math.min(...[...document.querySelectorAll("[data-step]")].map(seen)),
    smallest: Math.min(...sizes),
  };
};
