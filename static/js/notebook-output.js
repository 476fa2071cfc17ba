// Brings a notebook's output to life, and says what to do when it cannot. Each output holds a copy.
//
// A notebook stores only a still picture. The live view, and Panel's scripts if the page lacks
// them, come from the kernel (notebook/connection.py), and count as live only while that answers.

/** @typedef {{ send: (data: object) => void }} Channel */
/** @typedef {{ "text/html"?: string, "application/javascript"?: string }} Bundle */

const TARGET = "tensor_explorer";
const PATIENCE_MS = 2000;
// A kernel that is asked all the time never counts as idle, so it is asked only after some input.
const ASK_AFTER_INPUT_MS = 4000;
const CONNECTING_MS = 30000;
const SCRIPTS_MS = 20000;
const NOTICES = {
  live: "",
  loading: "Loading the controls…",
  silent:
    "The kernel is not answering, so this is a still picture. Unless the kernel is busy, run this cell again.",
  unreachable:
    "This is a still picture, since this page cannot reach a kernel. In JupyterLab, install pyviz_comms where the server runs, and restart the server. In VS Code, install jupyter_bokeh, and run pn.extension() first.",
};

const host = /** @type {any} */ (window);

/**
 * Opens a comm in whichever way the page offers. Gives nothing while the page has no kernel.
 * The first question goes with the opening, which a later message could overtake.
 * @param {string} key
 * @param {(data: any) => void} receive
 * @returns {Channel | undefined}
 */
function openChannel(key, receive) {
  const first = { wanted: "version", output: key };
  const onMessage = (/** @type {any} */ message) => receive(message.content.data);
  const lab = host.PyViz?.kernels?.[key];
  if (lab) {
    const comm = lab.connectToComm(TARGET);
    if (!comm.active) return;
    comm.onMsg = onMessage;
    comm.open(first);
    return { send: comm.send };
  }
  if (host.google?.colab?.kernel) {
    const opened = host.google.colab.kernel.comms.open(TARGET, first);
    opened.then(async (/** @type {any} */ comm) => {
      for await (const message of comm.messages) receive(message.data);
    });
    return { send: async (data) => (await opened).send(data) };
  }
  const classic = host.Jupyter?.notebook?.kernel;
  if (classic?.is_connected()) {
    const comm = classic.comm_manager.new_comm(TARGET, first);
    comm.on_msg(onMessage);
    return { send: (data) => comm.send(data) };
  }
}

const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {() => unknown} isSo */
async function until(isSo) {
  while (!isSo()) await sleep(50);
}

/**
 * @param {Element} parent
 * @param {Bundle} bundle
 */
function insert(parent, { "text/html": html, "application/javascript": code }) {
  if (html) parent.append(document.createRange().createContextualFragment(html));
  if (code) parent.append(Object.assign(document.createElement("script"), { text: code }));
}

class Output {
  /** @type {Channel | undefined} */
  channel;
  /** @type {{ since: number, resolve: (answer: any) => void } | undefined} */
  question;
  /** @type {unknown} */
  lastLent;
  canReachKernels = false;
  viewId = "";
  started = Date.now();
  lastInput = Date.now();

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.key = root.dataset.output ?? "";
    const [notice, view] = /** @type {HTMLElement[]} */ ([...root.children]);
    this.notice = notice;
    this.view = view;
    this.load();
    this.showState();
    this.watch();
  }

  /**
   * @param {"version" | "scripts" | "view"} wanted
   * @returns {Promise<any>}
   */
  ask(wanted) {
    return new Promise((resolve) => {
      this.question = { since: Date.now(), resolve };
      this.channel?.send({ wanted, output: this.key });
    });
  }

  /** @param {{ answer: unknown }} data */
  receive({ answer }) {
    this.question?.resolve(answer);
    this.question = undefined;
    this.showState();
  }

  async load() {
    const version = await this.ask("version");
    const hasPanel = () =>
      (host.Bokeh?.version === version ? host.Bokeh : host.Bokeh?.versions?.get(version))?.Panel &&
      host.PyViz?.comm_manager;
    // The scripts are large, so only one of a page's outputs asks for them at a time.
    await until(() => hasPanel() || !(Date.now() < host.tensorExplorerScriptsDue));
    if (!hasPanel()) {
      host.tensorExplorerScriptsDue = Date.now() + SCRIPTS_MS;
      for (const bundle of await this.ask("scripts")) insert(document.head, bundle);
    }
    const { id, bundle } = await this.ask("view");
    await until(() => hasPanel() && this.root.isConnected);
    host.PyViz.kernels[id] = this.lentKernel; // Panel finds its kernel there.
    this.viewId = id;
    insert(this.view, bundle);
    await until(() => this.view.querySelector("[data-root-id] > *"));
    this.root.dataset.drawn = "";
    this.showState();
  }

  /** Checks the kernel each second, until the output is removed. */
  async watch() {
    const noteInput = () => (this.lastInput = Date.now());
    this.root.addEventListener("pointermove", noteInput, true);
    this.root.addEventListener("keydown", noteInput, true);
    // A click elsewhere may be the one that stops the kernel.
    document.addEventListener("pointerup", noteInput, true);
    await sleep(0); // JupyterLab lends its kernel after it has run this script.
    while (this.root.isConnected || this.lentKernel) {
      this.check();
      await sleep(1000);
    }
    document.removeEventListener("pointerup", noteInput, true);
    host.Bokeh?.index[this.viewId]?.model.document.clear();
  }

  check() {
    const isInUse = Date.now() - this.lastInput < ASK_AFTER_INPUT_MS;
    if (!this.channel) {
      // At first, the page may itself still be connecting.
      if (isInUse || Date.now() - this.started < CONNECTING_MS) {
        this.channel = openChannel(this.key, (data) => this.receive(data));
      }
    } else if (this.isDrawn && !this.question) {
      const { top, bottom } = this.root.getBoundingClientRect();
      const isOnScreen = bottom > 0 && top < innerHeight;
      if ((isInUse && isOnScreen) || this.lentKernel !== this.lastLent) this.ask("version");
    }
    this.lastLent = this.lentKernel;
    this.canReachKernels ||= Boolean(this.channel || this.lentKernel);
    this.showState();
  }

  /** JupyterLab withdraws this on a restart, but also when a copy of the output is removed. */
  get lentKernel() {
    return host.PyViz?.kernels?.[this.key];
  }

  get isDrawn() {
    return "drawn" in this.root.dataset;
  }

  get state() {
    const isLate = this.question && Date.now() - this.question.since > PATIENCE_MS;
    if (!isLate) return this.isDrawn ? "live" : "loading";
    return this.canReachKernels ? "silent" : "unreachable";
  }

  showState() {
    const { state } = this;
    if (state === this.root.dataset.state) return;
    this.root.dataset.state = state;
    this.notice.textContent = NOTICES[state];
    this.view.inert = state === "silent";
  }
}

for (const root of document.querySelectorAll(".tensor-explorer-output:not([data-state])")) {
  new Output(/** @type {HTMLElement} */ (root));
}
