// Unpacks the still frames, which were rendered at build time to show until Python has started.
import { find, findAll } from "../page/dom.js";

/**
 * @param {PageData} data
 * @param {number} number
 * @returns {StillFrame}
 */
export function still(data, number) {
  let line = 0;
  const frame = JSON.parse(
    data.stills[number].map((step) => data.lines[(line += step)]).join("\\n"),
  );
  // A step's wide picture is in the page already, as its figure for print.
  const step = data.steps.findIndex(({ still }) => still === number);
  frame.wide ||= find("figure svg", findAll(".step")[step]).outerHTML;
  return frame;
}

/** Answers actions on the front page before Python has started, from a table of stills. */
export class Preview {
  /**
   * @param {PageData} data
   * @param {number} first The number of the still on screen.
   */
  constructor(data, first) {
    this.data = data;
    /** @type {number | undefined} */
    this.current = first;
  }

  /**
   * The frame after an action, if the table has it. After one miss, it returns null for good.
   * @param {Action} action
   */
  after(action) {
    const { preview } = this.data;
    const row = (this.current ?? -1) - (preview?.first ?? 0);
    if (!preview?.moves[row]) return null;
    if (action.do === "tap") {
      const [across, down, form] = [1000 * action.across, 1000 * action.down, action.still];
      const box = preview.boxes[preview.taps[row]][form].find(
        ([left, top, right, bottom]) =>
          left <= across && across < right && top <= down && down < bottom,
      );
      this.current = box?.[4] ?? this.current;
    } else {
      this.current = preview.moves[row][JSON.stringify(action)];
    }
    return this.current === undefined ? null : still(this.data, this.current);
  }
}
