// Animates the Bokeh plot's cells from their old positions to their new ones.

const DURATION_MS = 420;

/**
 * The position of each cell that has a key, in pixels from the middle of the plot.
 * @param {any} plot
 */
function places(plot) {
  const { x, y, key } = plot.document.get_model_by_name("cells").data;
  const scale = plot.width / plot.x_range.end;
  /** @type {Map<string, number[]>} */
  const found = new Map();
  key.forEach((/** @type {string} */ name, /** @type {number} */ row) => {
    if (name) found.set(name, [x[row] * scale - plot.width / 2, y[row] * scale - plot.height / 2]);
  });
  return found;
}

/**
 * Apply a change to the plot, and animate the cells that move, with the selection's ring.
 * @param {any} plot
 * @param {() => void} change
 * @returns {() => void} Ends the animation at once.
 */
export function animateChange(plot, change) {
  const before = places(plot);
  change();
  const [after, scale] = [places(plot), plot.width / plot.x_range.end];
  const [cells, rings] = ["cells", "rings"].map((name) => plot.document.get_model_by_name(name));
  /** @type {{ column: number[], row: number, end: number, distance: number }[]} */
  const moves = [];
  const { x, y, key } = cells.data;
  for (let row = 0; row < key.length; row++) {
    const [old, now] = [before.get(key[row]), after.get(key[row])];
    if (!old || !now || (old[0] === now[0] && old[1] === now[1])) continue;
    const move = (/** @type {any} */ { data }, /** @type {number} */ at) =>
      [data.x, data.y].forEach((column, side) =>
        moves.push({ column, row: at, end: column[at], distance: (old[side] - now[side]) / scale }),
      );
    move(cells, row);
    for (let ring = 0; ring < rings.data.x.length; ring++) {
      const isFrame = rings.data.width[ring] > 2 * cells.data.width[row];
      if (rings.data.x[ring] === x[row] && rings.data.y[ring] === y[row] && !isFrame)
        move(rings, ring);
    }
  }
  if (!moves.length) return () => {};

  const draw = (/** @type {number} */ remaining) => {
    for (const { column, row, end, distance } of moves) column[row] = end + distance * remaining;
    cells.change.emit();
    rings.change.emit();
  };
  const started = performance.now();
  let request = 0;
  const end = () => {
    cancelAnimationFrame(request);
    if (moves.length) draw(0);
    moves.length = 0;
  };
  const advance = () => {
    const time = (performance.now() - started) / DURATION_MS;
    if (time >= 1) return end();
    draw((1 + Math.cos(Math.PI * time)) / 2);
    request = requestAnimationFrame(advance);
  };
  advance();
  return end;
}
