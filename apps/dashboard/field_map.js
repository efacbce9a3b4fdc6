// A map of one gridded field, which can be zoomed and moved by pointer and by keyboard.

import { h } from "./dom.js";

/**
 * @import { Field } from "./shapes.js"
 * @typedef {{longitude: number, latitude: number, width: number}} Window Its centre, and its width in degrees. It is
 *   half as high.
 */

/** @type {Window} */
export const WORLD = { longitude: 0, latitude: 0, width: 360 };
const NARROWEST = 22.5;
const PIXELS = { across: 960, down: 480 };
const BANDS = 24;
/** From low to high, rising in lightness so that it reads without colour vision too. */
const RAMP = [
  [24, 32, 82],
  [28, 84, 140],
  [20, 140, 150],
  [110, 190, 140],
  [232, 214, 120],
  [255, 244, 214],
];

/** @param {number} share */
function rampColor(share) {
  const place = share * (RAMP.length - 1);
  const stop = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[stop].map((low, channel) => Math.round(low + (RAMP[stop + 1][channel] - low) * (place - stop)));
}

const BAND_COLORS = Array.from({ length: BANDS }, (_, band) => rampColor(band / (BANDS - 1)));

/** @param {Window} view */
export const bounds = ({ longitude, latitude, width }) => ({
  west: longitude - width / 2,
  east: longitude + width / 2,
  south: latitude - width / 4,
  north: latitude + width / 4,
});

/** @param {Window} view */
function withinWorld({ longitude, latitude, width }) {
  const fitted = Math.min(Math.max(width, NARROWEST), WORLD.width);
  const limit = (/** @type {number} */ value, /** @type {number} */ most) =>
    Math.min(Math.max(value, -most), most);
  return {
    width: fitted,
    longitude: limit(longitude, 180 - fitted / 2),
    latitude: limit(latitude, 90 - fitted / 4),
  };
}

/**
 * For each place, the two grid lines around it and its share of the way between them. Null where the grid is
 * more than two of its steps away, as just after zooming out.
 * @param {{at: number, index: number}[]} lines
 * @param {number[]} places
 * @param {number} step
 */
function neighbours(lines, places, step) {
  lines.sort((a, b) => a.at - b.at);
  return places.map((place) => {
    const next = lines.findIndex(({ at }) => at >= place);
    const [low, high] = [
      lines[next < 0 ? lines.length - 1 : Math.max(next - 1, 0)],
      lines.at(next) ?? lines[0],
    ];
    const gap = high.at - low.at;
    if (gap > 0 && gap < 2 * step) return { low: low.index, high: high.index, share: (place - low.at) / gap };
    const nearest = Math.abs(place - low.at) < Math.abs(place - high.at) ? low : high;
    return Math.abs(place - nearest.at) < 2 * step
      ? { low: nearest.index, high: nearest.index, share: 0 }
      : null;
  });
}

/** @param {number[]} grid */
export function rangeOf(grid) {
  return grid.reduce(
    ([least, most], value) => [Math.min(least, value), Math.max(most, value)],
    [Infinity, -Infinity],
  );
}

/**
 * @param {ImageData} image
 * @param {Field} field
 * @param {Window} view
 */
function shade(image, { grid, latitudes, longitudes }, view) {
  const { west, north } = bounds(view);
  const degrees = view.width / PIXELS.across;
  const step = Math.abs(latitudes[0] - (latitudes[1] ?? 90));
  const meridians = longitudes.flatMap((at, index) =>
    [-360, 0, 360].map((turn) => ({ at: at + turn, index })),
  );
  const columns = neighbours(
    meridians,
    Array.from({ length: PIXELS.across }, (_, x) => west + (x + 0.5) * degrees),
    step,
  );
  const rows = neighbours(
    latitudes.map((at, index) => ({ at, index: index * longitudes.length })),
    Array.from({ length: PIXELS.down }, (_, y) => north - (y + 0.5) * degrees),
    step,
  );
  const [least, most] = rangeOf(grid);
  const scale = (BANDS - 1e-6) / (most - least || 1);
  rows.forEach(
    (row, y) =>
      row &&
      columns.forEach((column, x) => {
        if (!column) return;
        const lower =
          grid[row.low + column.low] * (1 - column.share) + grid[row.low + column.high] * column.share;
        const upper =
          grid[row.high + column.low] * (1 - column.share) + grid[row.high + column.high] * column.share;
        const color =
          BAND_COLORS[Math.floor((lower + (upper - lower) * row.share - least) * scale)] ?? BAND_COLORS[0];
        const pixel = (y * PIXELS.across + x) * 4;
        [image.data[pixel], image.data[pixel + 1], image.data[pixel + 2], image.data[pixel + 3]] = [
          color[0],
          color[1],
          color[2],
          255,
        ];
      }),
  );
}

export class FieldMap {
  window = WORLD;
  #canvas = Object.assign(document.createElement("canvas"), { width: PIXELS.across, height: PIXELS.down });
  /** @type {{field?: Field, window?: Window}} */
  #painted = {};

  /** @param {() => void} moved */
  constructor(moved) {
    this.moved = moved;
  }

  /** @param {Window} view */
  show(view) {
    this.window = withinWorld(view);
    this.moved();
  }

  /**
   * @param {number} factor
   * @param {number} right The place that stays put, in widths from the centre.
   * @param {number} up
   */
  zoom(factor, right = 0, up = 0) {
    const { longitude, latitude, width } = this.window;
    const narrowed = width - withinWorld({ ...this.window, width: width / factor }).width;
    this.show({
      longitude: longitude + right * narrowed,
      latitude: latitude + up * narrowed,
      width: width - narrowed,
    });
  }

  /**
   * @param {number} right In widths.
   * @param {number} up
   */
  #pan(right, up) {
    const { longitude, latitude, width } = this.window;
    this.show({ longitude: longitude + right * width, latitude: latitude + up * width, width });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const action = {
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      Home: () => this.show(WORLD),
      ArrowLeft: () => this.#pan(-0.1, 0),
      ArrowRight: () => this.#pan(0.1, 0),
      ArrowUp: () => this.#pan(0, 0.05),
      ArrowDown: () => this.#pan(0, -0.05),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  /** @param {WheelEvent} event */
  #turn(event) {
    event.preventDefault();
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    this.zoom(
      2 ** (-event.deltaY / 400),
      (event.clientX - left) / width - 0.5,
      (top + height / 2 - event.clientY) / width,
    );
  }

  /** @param {PointerEvent} event */
  #drag({ buttons, movementX, movementY }) {
    if (buttons === 1) this.#pan(-movementX / this.#canvas.clientWidth, movementY / this.#canvas.clientWidth);
  }

  /** @param {Field | undefined} field */
  view(field) {
    const context = this.#canvas.getContext("2d");
    if (context && field && (field !== this.#painted.field || this.window !== this.#painted.window)) {
      const image = context.createImageData(PIXELS.across, PIXELS.down);
      shade(image, field, this.window);
      context.putImageData(image, 0, 0);
      this.#painted = { field, window: this.window };
    }
    const { west, north } = bounds(this.window);
    return h(
      "div.map",
      {
        tabindex: 0,
        role: "application",
        "aria-label": "Map. Plus and minus zoom, and the arrow keys move.",
        onkeydown: this.#press.bind(this),
        onwheel: this.#turn.bind(this),
        onpointermove: this.#drag.bind(this),
      },
      this.#canvas,
      h(
        "svg",
        { viewBox: `${west} ${-north} ${this.window.width} ${this.window.width / 2}` },
        h("use", { href: "dashboard/coast.svg#coast" }),
      ),
    );
  }
}

/** The colours of the bands, from the least value to the greatest. */
export const colorScale = () =>
  h(
    "span.scale",
    {},
    BAND_COLORS.map((color) => h("span", { style: { background: `rgb(${color.join(" ")})` } })),
  );
