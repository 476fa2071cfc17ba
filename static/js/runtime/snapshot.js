// Pyodide's memory snapshot. It is a private interface, which only this module uses.

/** In 32-bit words. */
const BLOCK = 1024;

/**
 * Much of the memory is zeros, which need not be stored, read or checked.
 * @param {Int32Array<ArrayBuffer>} memory It is used up, since a second copy would take time.
 * @returns {ArrayBuffer} The other blocks, then their places, and last the memory's length.
 */
function withoutZeros(memory) {
  const places = [];
  for (let place = 0; place < memory.length; place += BLOCK) {
    const end = Math.min(place + BLOCK, memory.length);
    let at = place;
    while (at < end && !memory[at]) at++;
    if (at === end) continue;
    memory.copyWithin(places.length * BLOCK, place, end);
    places.push(place);
  }
  const [index, start] = [[...places, memory.length], places.length * BLOCK];
  const packed = memory.buffer.transfer(4 * (start + index.length));
  new Int32Array(packed).set(index, start);
  return packed;
}

/** @param {Int32Array} packed */
function withZeros(packed) {
  const count = (packed.length - 1) / (BLOCK + 1);
  const memory = new Int32Array(packed[packed.length - 1]);
  for (const [number, place] of packed.subarray(count * BLOCK, -1).entries()) {
    const length = Math.min(BLOCK, memory.length - place);
    memory.set(packed.subarray(number * BLOCK, number * BLOCK + length), place);
  }
  return memory.buffer;
}

/**
 * Start Pyodide from a snapshot, or without one start it plainly and make one.
 * @param {(options: object) => Promise<import("pyodide").PyodideAPI>} load
 * @param {ArrayBuffer | undefined} snapshot
 * @param {(pyodide: import("pyodide").PyodideAPI, isRestored: boolean) => Promise<void>} prepare
 *   Does what a snapshot is to hold. It must not load NumPy's shared libraries, which cannot be
 *   restored. Files are not in a snapshot either.
 * @param {(snapshot: ArrayBuffer) => void} keep
 */
export async function startPyodide(load, snapshot, prepare, keep) {
  const pyodide = await load(
    snapshot ? { _loadSnapshot: withZeros(new Int32Array(snapshot)) } : { _makeSnapshot: true },
  );
  await prepare(pyodide, Boolean(snapshot));
  try {
    if (!snapshot) keep(withoutZeros(new Int32Array(Object(pyodide).makeMemorySnapshot().buffer)));
  } catch {
    // There may be no memory for a second copy. The next start is then a plain one too.
  }
}
