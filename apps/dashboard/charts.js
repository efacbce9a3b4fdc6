// Time charts that share their axis, with a job's adaptations and faults drawn across them.

import { h, patch } from "./dom.js";
import { clock } from "./format.js";

/**
 * @import { Incident, Moment } from "./shapes.js"
 * @typedef {{label: string, color: string, of: (moment: Moment) => number | null}} Series `color` names a CSS variable.
 * @typedef {[start: number, end: number]} Span
 */

const AXIS_WIDTH = 58;

// The library's legend writes HTML and style attributes, so each chart's caption stands in for it.
const library = Object(Dygraph);
library.PLUGINS = library.PLUGINS.filter(
  (/** @type {unknown} */ plugin) => plugin !== library.Plugins.Legend,
);

/** @param {string} name */
const cssColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

export class TimeChart {
  #plot = document.createElement("div");
  #caption = document.createElement("figcaption");
  /** @type {import("dygraphs").default | null} */
  #graph = null;
  /** @type {Moment[]} */
  #moments = [];
  /** @type {number | null} The time under the pointer. */
  #pointedAt = null;

  /**
   * @param {string} title
   * @param {(value: number) => string} format
   * @param {Series[]} series
   */
  constructor(title, format, series) {
    this.title = title;
    this.format = format;
    this.series = series;
    this.#plot.className = "plot";
  }

  view() {
    return h("figure.chart", { "aria-label": this.title }, this.#caption, this.#plot);
  }

  /**
   * Call it once view() is in the page.
   * @param {Moment[]} moments
   * @param {Incident[]} incidents
   * @param {Span} span
   */
  draw(moments, incidents, span) {
    if (!this.#plot.isConnected || moments.length === 0) return;
    this.#moments = moments;
    const file = moments.map((moment) => [new Date(moment.at), ...this.series.map(({ of }) => of(moment))]);
    const options = this.#options(incidents, span);
    if (this.#graph) this.#graph.updateOptions({ ...options, file });
    else this.#graph = new Dygraph(this.#plot, file, options);
    this.#graph.resize();
    this.#showValues();
  }

  close() {
    this.#graph?.destroy();
  }

  /**
   * @param {Incident[]} incidents
   * @param {Span} span
   * @returns {import("dygraphs").dygraphs.Options}
   */
  #options(incidents, span) {
    const pointAt = (/** @type {number | null} */ time) => {
      this.#pointedAt = time;
      this.#showValues();
    };
    return {
      labels: ["time", ...this.series.map(({ label }) => label)],
      colors: this.series.map(({ color }) => cssColor(color)),
      dateWindow: span,
      includeZero: true,
      fillGraph: true,
      fillAlpha: 0.08,
      strokeWidth: 1.75,
      rightGap: 0,
      gridLineColor: cssColor("--line"),
      gridLineWidth: 1,
      axisLineColor: cssColor("--line"),
      axisLabelFontSize: 11,
      interactionModel: {},
      axes: {
        x: { drawGrid: false, pixelsPerLabel: 90, axisLabelFormatter: (time) => clock(Number(time)) },
        y: {
          axisLabelWidth: AXIS_WIDTH - 6,
          pixelsPerLabel: 28,
          axisLabelFormatter: (value) => this.format(Number(value)),
        },
      },
      highlightCallback: (_event, time) => pointAt(time),
      unhighlightCallback: () => pointAt(null),
      underlayCallback(canvas, area, graph) {
        for (const { at, lasts_ms, kind } of incidents) {
          const [left, right] = [at, at + lasts_ms].map((each) => graph.toDomXCoord(each) ?? 0);
          canvas.fillStyle = cssColor(`--${kind}`);
          canvas.globalAlpha = 0.1;
          canvas.fillRect(left, area.y, right - left, area.h);
          canvas.globalAlpha = 0.7;
          canvas.fillRect(Math.round(left), area.y, 1, area.h);
        }
        canvas.globalAlpha = 1;
      },
    };
  }

  #showValues() {
    const pointed = this.#moments.find(({ at }) => at === this.#pointedAt);
    const moment = pointed ?? this.#moments[this.#moments.length - 1];
    patch(this.#caption, [
      h("strong", {}, this.title),
      h("span.muted", {}, pointed && clock(pointed.at)),
      ...this.series.map(({ label, color, of }) => {
        const value = of(moment);
        return h(
          "span.key",
          { style: { "--key": `var(${color})` } },
          label,
          h("b", {}, value === null ? "–" : this.format(value)),
        );
      }),
    ]);
  }
}

/**
 * A mark above the charts for each incident, and words for the latest of those that lie close together.
 * @param {Incident[]} incidents By rising time.
 * @param {Span} span
 */
export function incidentStrip(incidents, [start, end]) {
  const shown = incidents.filter(({ at }) => at >= start);
  const share = (/** @type {number} */ time) => Math.min((time - start) / (end - start), 1) * 100;
  return h(
    "ol.incidents",
    { "aria-label": "Adaptations and faults", style: { "margin-left": `${AXIS_WIDTH}px` } },
    shown.map(({ at, kind, text }, index) => {
      const from = index === 0 ? 0 : share(shown[index - 1].at);
      return h(
        "li",
        {
          class: kind,
          title: `${clock(at)} ${text}`,
          style: { left: `${from}%`, width: `${share(at) - from}%` },
        },
        h("span", {}, text),
      );
    }),
  );
}
