// The pieces that views are made of.

import { h } from "./dom.js";
import { percent } from "./format.js";

/** @import { Child } from "./dom.js" */

/** @type {Record<string, string>} */
const TONES = {
  up: "good",
  running: "good",
  committed: "good",
  finished: "calm",
  advised: "calm",
  noted: "calm",
  waiting: "warn",
  draining: "warn",
  queued: "warn",
  aborted: "warn",
  down: "bad",
  failed: "bad",
  refused: "bad",
};

/** @param {string} state */
export const badge = (state) => h("span.badge", { class: TONES[state] }, state);

/** @param {...string} segments */
export const link = (...segments) => `#/${segments.map(encodeURIComponent).join("/")}`;

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {import("./dom.js").Props} props
 */
export const button = (label, onclick, props = {}) =>
  h("button.button", { type: "button", onclick, ...props }, label);

/**
 * @param {string} title
 * @param {Child | Child[]} aside What stands opposite the title.
 * @param {...(Child | Child[])} content
 */
export const panel = (title, aside, ...content) =>
  h(
    "section.panel",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div.aside", {}, aside)),
    ...content,
  );

/** @param {[label: string, value: string, note: string][]} figures */
export const tiles = (figures) =>
  h(
    "dl.tiles",
    {},
    figures.map(([label, value, note]) =>
      h("div", {}, h("dt", {}, label), h("dd.value", {}, value), h("dd.note", {}, note)),
    ),
  );

/**
 * @param {string} title
 * @param {...Child} advice
 */
export const emptyState = (title, ...advice) => h("div.empty", {}, h("h3", {}, title), h("p", {}, advice));

/**
 * @param {"bad" | "warn"} tone
 * @param {string} title
 * @param {string} detail
 */
export const banner = (tone, title, detail) =>
  h("div.banner", { class: tone, role: "alert" }, h("strong", {}, title), h("span", {}, detail));

/** @param {number} share From 0 to 1. */
export const bar = (share) =>
  h(
    "span.bar",
    { class: share > 0.85 && "hot" },
    h("span", { style: { width: percent(Math.min(share, 1)) } }),
  );

/** @param {number} share */
export const meter = (share) => h("span.meter", {}, bar(share), h("span", {}, percent(share)));

/**
 * @param {string[]} headings One that starts with ">" is of a column of numbers.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  /** @param {number} column */
  const align = (column) => ({ class: headings[column].startsWith(">") && "number" });
  const head = headings.map((text, column) =>
    h("th", { scope: "col", ...align(column) }, text.replace(/^>/, "")),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, column) => h("td", align(column), cell)),
    ),
  );
  return h("div.scrolls", {}, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** @param {number[]} values */
export function sparkline(values) {
  const top = Math.max(...values, 1) * 1.1;
  const points = values.map(
    (value, i) => `${(i / Math.max(values.length - 1, 1)) * 120},${25 - (value / top) * 24}`,
  );
  return h(
    "svg.sparkline",
    { viewBox: "0 0 120 26", "aria-hidden": "true" },
    values.length > 1 && h("polygon", { points: `0,26 ${points.join(" ")} 120,26` }),
    h("polyline", { points: points.join(" ") }),
  );
}
