// Pyodide's memory snapshot. It is a private interface, which only this module uses.

const BLOCK_WORDS = 1024;

/**
 * Much of the memory is zeros, which need not be stored, read or checked.
 * @param {Int32Array} memory
 * @returns {ArrayBuffer} The memory's length, and then each other block after its place.
 */
function withoutZeros(memory) {
  const places = [];
  for (let place = 0; place < memory.length; place += BLOCK_WORDS) {
    const end = Math.min(place + BLOCK_WORDS, memory.length);
    let at = place;
    while (at < end && !memory[at]) at++;
    if (at < end) places.push(place);
  }
  const packed = new Int32Array(1 + places.length * (1 + BLOCK_WORDS));
  packed[0] = memory.length;
  for (const [number, place] of places.entries()) {
    const at = 1 + number * (1 + BLOCK_WORDS);
    packed[at] = place;
    packed.set(memory.subarray(place, place + BLOCK_WORDS), at + 1);
  }
  return packed.buffer;
}

/** @param {Int32Array} packed */
function withZeros(packed) {
  const memory = new Int32Array(packed[0]);
  for (let at = 1; at < packed.length; at += 1 + BLOCK_WORDS) {
    const length = Math.min(BLOCK_WORDS, memory.length - packed[at]);
    memory.set(packed.subarray(at + 1, at + 1 + length), packed[at]);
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
