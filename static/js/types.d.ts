type Settings = Record<string, string>;

/** An explorer and its settings: the one encoding that steps, links and restarts all use. */
interface State {
  explorer: string;
  settings: Settings;
}

/** What Python renders around the picture. The strings other than `selection` are HTML. */
interface Frame extends State {
  /** Whether the picture gives up room for the words. */
  wordsLead: boolean;
  controls: string;
  pickers: string;
  twins: string;
  selection: string;
  details: Record<string, any>;
  /** The height that the picture would like, for each form. */
  heights: Record<string, number>;
  /** How far down the picture the selection is, from 0 to 1. */
  focus?: number;
}

/** A frame from build time, which holds the picture in each form and the readout too. */
interface StillFrame extends Frame {
  wide: string;
  medium: string;
  narrow: string;
  readout: string;
}

/** `do` names a method of the Python session, and the rest are its arguments. */
type Action = { do: string } & Record<string, any>;
type Result = { error?: string; stopped?: boolean } & Record<string, any>;

interface Reply {
  results: Result[];
  frame: Frame;
  /** The details that the frame leaves out, since they are as in the reply before. */
  unchanged: string[];
  /** These two come once the worker has the Panel view, and `drawn` until the page shows that. */
  picture?: Changes;
  readout?: Changes;
  drawn?: { svg: string; width: number; readout: string };
}

/** A Bokeh document: the events that have changed it, and the first time itself before them. */
interface Changes {
  document?: any;
  events?: BokehEvent[];
}
type BokehEvent = { kind: string; attr: string; model: { id: string } };

type Files = Record<string, Uint8Array<ArrayBuffer>>;

/** A question as shown. `ask`, `hint` and `why` are HTML; the rest is text. */
interface Question extends State {
  ask: string;
  hint: string;
  why: string;
  setup: string;
  starter: string;
  solution: string;
  example: string;
  choices: string[];
  /** Of a multiple choice: each option's HTML, by its letter. */
  options?: Record<string, string>;
}

/** What a page's own script element holds. Frames are packed as in site/stills.py. */
interface PageData {
  slug?: string;
  steps: (State & { id: string; writtenId: string; still: number })[];
  exercises: Record<
    string,
    {
      name: string;
      source: { kind: string; written_id: string };
      question: Question;
      /** The picture of its first question, if it has one of its own. */
      still?: number;
    }
  >;
  lines: string[];
  stills: number[][];
  preview?: { first: number; moves: Record<string, number>[]; taps: number[]; boxes: Boxes[] };
}
type Boxes = Record<
  string,
  [left: number, top: number, right: number, bottom: number, still: number][]
>;

interface Span {
  line: number;
  column: number;
  end_line: number;
  end_column: number;
}

/** What the editor marks of a run. */
interface RunDetails {
  span?: Span | null;
  errorLine?: number | null;
  skipped?: { line: number; reason: string }[];
  /** The number of the step on screen. */
  step?: number | null;
  lines?: LineResult[];
  visits?: [step: number, label: string][];
  layers?: LayerRow[];
}

type Rich = (string | [text: string, tone: string, bold: boolean])[];

/** These two are written by playground/margins.py. */
interface LineResult {
  line: number;
  step: number | null;
  text: Rich;
  flags: Record<string, number | null>;
}

interface LayerRow {
  name: string;
  kind: string;
  input: Rich;
  output: Rich;
  parameters: number;
  remark: string;
  step: number | null;
  steps: [first: number, stop: number];
  rows: LayerRow[];
}

interface Editor {
  /** The choice of a call or turn, and the tree of layers, for the page to put in place. */
  visits: HTMLElement;
  layers: HTMLElement;
  setText(text: string): void;
  /** One change that can be undone, with the focus in place for that. Counts as Python does. */
  replace(start: number, end: number, text: string): void;
  reveal(span: Span): void;
  /** Scrolls the editor and perhaps its pane, but nothing around those. */
  scrollToLine(line: number, pane?: Element | null): void;
  /** Null says that the picture is not of this text. */
  mark(details: RunDetails | null): void;
}

interface EditorOptions {
  text: string;
  label: string;
  onRun(): void;
  /** `removed` counts the characters that the edit took out or wrote over. */
  onEdit(text: string, removed: number): void;
  /** Asks for a step. `isFromAfar` says that its code may be out of view. */
  onChoose(action: Action, isFromAfar?: boolean): void;
}

/** One change of an editor's text, which took out or wrote over `removed` characters. */
interface Edit {
  before: string;
  after: string;
  removed: number;
}

/** What an LMS offers under SCORM 1.2. Calls that can fail answer "true" or "false". */
interface ScormApi {
  LMSInitialize(nothing: ""): string;
  LMSGetValue(name: string): string;
  LMSSetValue(name: string, value: string): string;
  LMSCommit(nothing: ""): string;
  LMSFinish(nothing: ""): string;
  LMSGetLastError(): string;
}

declare var WORKER_SOURCES: { worker: string; unpacker: string };
declare var STYLES: { editor: string; presenting: string };
declare var Bokeh: any;
declare var createTensorEditor: (parent: Element, options: EditorOptions) => Editor;

/** What a notice is about. One about the `picture` holds only until that shows something else. */
type Topic = "picture" | "page" | "editor" | "files" | "platform" | "saving" | "unreadable";
