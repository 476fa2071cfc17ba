// A mock of Colab's page: each output is in a frame of its own, which has only Colab's API for comms.
// It starts a kernel on the Jupyter server that served the page, and gives `run` and `show`.
async () => {
  const { id } = await (await fetch("/api/kernels?token=t", { method: "POST" })).json();
  const socket = new WebSocket(`ws://${location.host}/api/kernels/${id}/channels?token=t`);
  await new Promise((resolve) => (socket.onopen = resolve));
  const [comms, targets, cells] = [new Map(), new Map(), new Map()];

  function send(msg_type, content) {
    const header = { msg_id: crypto.randomUUID(), msg_type, session: id, version: "5.3" };
    const message = { channel: "shell", header, parent_header: {}, metadata: {}, content };
    socket.send(JSON.stringify(message));
    return header.msg_id;
  }

  function comm(comm_id) {
    const messages = new ReadableStream({ start: (queue) => comms.set(comm_id, queue) });
    return { messages, send: (data) => send("comm_msg", { comm_id, data }) };
  }

  window.colabComms = {
    registerTarget: (name, onOpen) => targets.set(name, onOpen),
    async open(target_name, data = {}) {
      const comm_id = crypto.randomUUID();
      send("comm_open", { comm_id, target_name, data });
      return comm(comm_id);
    },
  };

  window.show = (name, html) => {
    const api = "<script>google = { colab: { kernel: { comms: parent.colabComms } } }</script>";
    const frame = { name, srcdoc: api + html, width: 900, height: 800 };
    document.body.append(Object.assign(document.createElement("iframe"), frame));
  };

  /** Runs code, and gives the HTML of its outputs. */
  window.run = (code) =>
    new Promise((resolve, reject) => {
      cells.set(send("execute_request", { code, silent: false }), { html: "", resolve, reject });
    });

  /** A message with buffers starts with the number of its parts, and where each begins. */
  function parse(data) {
    if (typeof data === "string") return JSON.parse(data);
    const numbers = new DataView(data);
    const starts = Array.from({ length: numbers.getUint32(0) }, (_, n) =>
      numbers.getUint32(4 + 4 * n),
    );
    const [json, ...buffers] = starts.map((start, n) => data.slice(start, starts[n + 1]));
    return { ...JSON.parse(new TextDecoder().decode(json)), buffers };
  }

  socket.binaryType = "arraybuffer";
  socket.onmessage = (event) => {
    const { header, parent_header, metadata, content, buffers } = parse(event.data);
    const cell = cells.get(parent_header.msg_id);
    if (header.msg_type === "comm_open") targets.get(content.target_name)?.(comm(content.comm_id));
    else if (header.msg_type === "comm_msg")
      comms.get(content.comm_id)?.enqueue({ data: content.data, metadata, buffers });
    else if (header.msg_type === "error") cell?.reject(content.traceback.join("\n"));
    else if (content.execution_state === "idle") cell?.resolve(cell.html);
    else if (cell) cell.html += content.data?.["text/html"] ?? content.text ?? "";
  };
};
