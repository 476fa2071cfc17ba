// A worker that decompresses archives, so that the page stays responsive.
import { XzReadableStream } from "xz-decompress";

const EMPTY_MODULE = new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]);

/** @param {ArrayBuffer} archive Not a Blob, which WebKit cannot read in a data: worker. */
async function unpack(archive) {
  // If a policy forbids WebAssembly, this throws its message, which the stream would swallow.
  await WebAssembly.compile(EMPTY_MODULE);
  const packed = /** @type {ReadableStream} */ (new Response(archive).body);
  return new Response(new XzReadableStream(packed)).arrayBuffer();
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

// Unpack one at a time, since starting the next archive would delay sending the previous one.
onmessage = ({ data, ports: [port] }) =>
  (queue = queue
    .then(() => unpack(data))
    .then(
      (content) => port.postMessage(content, [content]),
      (error) => port.postMessage(String(error)),
    ));
