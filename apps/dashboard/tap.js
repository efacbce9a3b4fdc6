// The latest records of one component's stream.

import { reasonOf, route, streamLines } from "./api.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { banner, button, emptyState, panel, table } from "./parts.js";

const KEPT_RECORDS = 50;
const MAX_COLUMNS = 12;
const MAX_CELL_LETTERS = 160;

/**
 * Keeps a number that a double would round as the digits that were sent, where the browser tells them.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
const exactly = (_key, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;

/** @param {unknown} value */
function cell(value) {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return text.length > MAX_CELL_LETTERS ? `${text.slice(0, MAX_CELL_LETTERS)}…` : text;
}

/** Pausing closes the connection, so a paused tap costs the job nothing. */
export class Tap {
  /** @type {Record<string, unknown>[]} Newest first. */
  #records = [];
  #passed = 0;
  #trouble = "";
  /** @type {AbortController | null} */
  #flow = null;

  /**
   * @param {string} job
   * @param {string} component
   * @param {() => void} redraw
   */
  constructor(job, component, redraw) {
    this.job = job;
    this.component = component;
    this.redraw = redraw;
    this.#follow();
  }

  pause() {
    this.#flow?.abort();
    this.#flow = null;
  }

  async #follow() {
    const { signal } = (this.#flow = new AbortController());
    this.#trouble = "";
    try {
      for await (const lines of streamLines(
        route("jobs", this.job, "components", this.component, "tap"),
        null,
        signal,
      )) {
        this.#take(lines);
      }
    } catch (error) {
      if (!signal.aborted) this.#trouble = reasonOf(error);
    }
    if (!signal.aborted) this.pause();
    this.redraw();
  }

  /** @param {string[]} lines */
  #take(lines) {
    const records = lines.filter((line) => line.startsWith("{"));
    for (const [kind, detail] of lines
      .filter((line) => line.startsWith("["))
      .map((line) => JSON.parse(line))) {
      if (kind === "error") throw new Error(detail);
      this.#passed += Number(detail);
    }
    const wasEmpty = this.#records.length === 0;
    const fresh = records
      .slice(-KEPT_RECORDS)
      .reverse()
      .map((line) => JSON.parse(line, exactly));
    this.#passed += records.length;
    this.#records = [...fresh, ...this.#records].slice(0, KEPT_RECORDS);
    if (wasEmpty && fresh.length > 0) this.redraw();
  }

  /** @param {() => void} close */
  view(close) {
    const fields = [...new Set(this.#records.flatMap(Object.keys))];
    const shown = fields.slice(0, MAX_COLUMNS);
    const rows = this.#records.map((record) =>
      shown.map((field) => cell(Object.hasOwn(record, field) ? record[field] : "")),
    );
    const omitted =
      fields.length > shown.length ? `, without ${counted(fields.length - shown.length, "field")}` : "";
    const toggle = () => {
      if (this.#flow) this.pause();
      else this.#follow();
      this.redraw();
    };
    return panel(
      `Tap of ${this.component}`,
      [
        `The latest ${count(rows.length)} of ${counted(this.#passed, "record")}${omitted}`,
        button(this.#flow ? "Pause" : "Resume", toggle),
        button("Close", close),
      ],
      this.#trouble && banner("bad", "The tap has ended", this.#trouble),
      rows.length > 0
        ? h(
            "div.records",
            {},
            table(
              shown.map((field) => ` ${field}`),
              rows,
            ),
          )
        : emptyState("No records yet", `They appear here as ${this.component} puts them out.`),
    );
  }
}
