// A worker that unpacks archives, which would hold up the page. site/archives.py gives the format.
import { XzReadableStream } from "xz-decompress";

/** @param {Blob} archive */
async function unpack(archive) {
  const content = await new Response(new XzReadableStream(archive.stream())).arrayBuffer();
  const length = new DataView(content).getUint32(0, true);
  const index = JSON.parse(new TextDecoder().decode(new Uint8Array(content, 4, length)));
  /** @type {Files} */
  const files = {};
  let start = 4 + length;
  for (const [path, size] of index) {
    files[path] = new Uint8Array(content, start, size);
    start += size;
  }
  return { files, content };
}

onmessage = ({ data, ports: [port] }) =>
  unpack(data).then(
    ({ files, content }) => port.postMessage(files, [content]),
    () => port.postMessage(null),
  );
