// The atmosphere viewer. What the user looks at is sent upstream, and only that is computed and sent back.

import { post, reasonOf, route, sleep, streamLines } from "./api.js";
import { h } from "./dom.js";
import { FieldMap, WORLD, bounds, colorScale, rangeOf } from "./field_map.js";
import { bytes, count, counted } from "./format.js";
import { banner, button, emptyState, link, panel, tiles } from "./parts.js";

/** @import { Cluster, Field, Page } from "./shapes.js" */

const BYTES_PER_VALUE = 8;
/** A zoom by wheel is many small moves, and only the last is worth an adaptation. */
const SETTLE_MS = 200;
const REJOIN_MS = 2_000;

/** @type {Record<string, import("./field_map.js").Window>} */
const REGIONS = {
  World: WORLD,
  Europe: { longitude: 12, latitude: 52, width: 84 },
  "North America": { longitude: -98, latitude: 44, width: 120 },
  "South America": { longitude: -60, latitude: -22, width: 144 },
  Africa: { longitude: 20, latitude: 2, width: 156 },
  Asia: { longitude: 95, latitude: 36, width: 140 },
  Australia: { longitude: 138, latitude: -27, width: 84 },
};
const STRIDES = { Full: 1, Half: 2, Quarter: 4 };

const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/**
 * @param {string} label
 * @param {string[]} choices
 * @param {string} value
 * @param {(value: string) => void} choose
 */
const chooser = (label, choices, value, choose) =>
  h(
    "div.field.inline",
    {},
    h("label", { for: `choose-${label}` }, label),
    h(
      "select",
      {
        id: `choose-${label}`,
        value,
        onchange: (/** @type {Event} */ event) => choose(Object(event.target).value),
      },
      choices.map((choice) => h("option", { value: choice }, choice)),
    ),
  );

/** @implements {Page} */
export class ViewerPage {
  #map = new FieldMap(() => this.#changed());
  #closing = new AbortController();
  /** @type {Field | undefined} */
  #field;
  /** @type {{species: string, level: number} | undefined} Until the user chooses, that of the first field. */
  #choice;
  #stride = 1;
  #viewer = "";
  #steering = false;
  #inForce = "";
  #trouble = "";
  #totals = { fields: 0, sent: 0, unsteered: 0 };

  /**
   * @param {string} job
   * @param {() => void} redraw
   */
  constructor(job, redraw) {
    this.job = job;
    this.redraw = redraw;
    this.title = `Viewer of ${job}`;
    this.#watch();
  }

  close() {
    this.#closing.abort();
  }

  /** The region has a margin, so that the map's edges lie between grid points. */
  #wanted() {
    if (!this.#choice || !this.#field) return {};
    const margin = (this.#stride * 360) / this.#field.whole[1];
    const { west, east, south, north } = bounds(this.#map.window);
    const rows = {
      south: Math.max(Math.floor(south - margin), -90),
      north: Math.min(Math.ceil(north + margin), 90),
    };
    const columns = { west: Math.floor(west - margin), east: Math.ceil(east + margin) };
    return {
      ...this.#choice,
      ...rows,
      ...(columns.east - columns.west < 360 && columns),
      stride: this.#stride,
    };
  }

  async #watch() {
    const { signal } = this.#closing;
    for (; !signal.aborted; await sleep(REJOIN_MS)) {
      try {
        this.#inForce = JSON.stringify(this.#wanted());
        for await (const lines of streamLines(route("jobs", this.job, "viewers"), this.#wanted(), signal)) {
          for (const line of lines) this.#take(JSON.parse(line));
          if (lines.length > 0) this.redraw();
        }
        this.#trouble = "the job has ended";
      } catch (error) {
        this.#trouble = reasonOf(error);
      }
      this.#viewer = "";
      this.redraw();
    }
  }

  /** @param {Field | [kind: string, detail: string]} line */
  #take(line) {
    if (Array.isArray(line)) {
      if (line[0] === "error") throw new Error(line[1]);
      if (line[0] !== "viewer") return;
      [this.#viewer, this.#trouble] = [line[1], ""];
      this.#changed();
      return;
    }
    if (!line.all_species) {
      this.close(); // Joining again would not help.
      throw new Error("the job's source needs the option 'menu: true'");
    }
    this.#choice ??= { species: line.species, level: line.level };
    this.#totals.sent += line.grid.length * BYTES_PER_VALUE;
    if (line.species !== this.#choice.species || line.level !== this.#choice.level) return;
    this.#totals.fields += 1;
    this.#totals.unsteered += valuesPerStep(line) * BYTES_PER_VALUE;
    const isFirst = !this.#field;
    // Until upstream has the new view, a grid may come empty.
    if (line.grid.length > 0) this.#field = line;
    if (isFirst) this.#changed();
  }

  async #changed() {
    this.redraw();
    if (this.#steering) return;
    this.#steering = true;
    try {
      for (
        await sleep(SETTLE_MS);
        this.#viewer && JSON.stringify(this.#wanted()) !== this.#inForce;
        await sleep(SETTLE_MS)
      ) {
        const wanted = this.#wanted();
        await post(route("jobs", this.job, "viewers", this.#viewer), wanted);
        [this.#inForce, this.#trouble] = [JSON.stringify(wanted), ""];
      }
    } catch (error) {
      this.#trouble = reasonOf(error);
    }
    this.#steering = false;
    this.redraw();
  }

  /** @param {Field} field */
  #choosers({ all_species, all_levels, species, level }) {
    const choice = this.#choice ?? { species, level };
    const choose = (/** @type {Partial<typeof choice>} */ change) => {
      this.#choice = { ...choice, ...change };
      this.#changed();
    };
    const region = Object.keys(REGIONS).find(
      (name) => JSON.stringify(bounds(REGIONS[name])) === JSON.stringify(bounds(this.#map.window)),
    );
    const detail = Object.entries(STRIDES).find(([, stride]) => stride === this.#stride)?.[0] ?? "";
    return [
      chooser("Species", all_species, choice.species, (value) => choose({ species: value })),
      chooser("Level", all_levels.map(String), String(choice.level), (value) =>
        choose({ level: Number(value) }),
      ),
      chooser(
        "Region",
        [...Object.keys(REGIONS), ...(region ? [] : ["Custom"])],
        region ?? "Custom",
        (name) => this.#map.show(REGIONS[name] ?? this.#map.window),
      ),
      chooser("Resolution", Object.keys(STRIDES), detail, (name) => {
        this.#stride = Object(STRIDES)[name];
        this.#changed();
      }),
      button("+", () => this.#map.zoom(2), { "aria-label": "Zoom in" }),
      button("−", () => this.#map.zoom(0.5), { "aria-label": "Zoom out" }),
    ];
  }

  /**
   * @param {Field} field
   * @param {number} viewers
   */
  #savings(field, viewers) {
    const { fields, sent, unsteered } = this.#totals;
    const whole = valuesPerStep(field);
    return tiles([
      ["Values in view", count(field.grid.length), `of ${count(whole)} in a time step`],
      ["Bytes sent", bytes(sent), `${counted(fields, "field")}, at ${BYTES_PER_VALUE} bytes a value`],
      [
        "Bytes saved",
        bytes(Math.max(unsteered - sent, 0)),
        `${count(whole / Math.max(field.grid.length, 1))} times less than unsteered`,
      ],
      [
        "Viewers",
        count(viewers),
        viewers > 1 ? "each steers a branch of its own" : "another would get its own branch",
      ],
    ]);
  }

  /** @param {Cluster} cluster */
  view(cluster) {
    const field = this.#field;
    const components = cluster.jobs.find(({ name }) => name === this.job)?.components ?? [];
    const viewers = components.filter(
      ({ name, type }) => type === "grid_reduce" && /^viewer\d*$/.test(name),
    ).length;
    const [least, most] = rangeOf(field?.grid ?? []).map((value) =>
      Number.isFinite(value) ? significant.format(value) : "–",
    );
    return [
      h(
        "div.heading",
        {},
        h("h1", {}, h("a", { href: link("jobs", this.job) }, this.job), h("span.muted", {}, " / "), "viewer"),
      ),
      this.#trouble && banner("bad", "The viewer is not being served", this.#trouble),
      field && this.#savings(field, viewers),
      field
        ? panel(
            `${field.species} at level ${field.level}`,
            this.#choosers(field),
            this.#map.view(field),
            h(
              "footer.caption",
              {},
              h("span", {}, field.time),
              h("span", { role: "status" }, this.#steering && "Steering…"),
              h("span.legend", {}, least, colorScale(), most),
            ),
          )
        : panel(
            "Map",
            null,
            emptyState("Waiting for the first field", "It comes with the job's next time step."),
          ),
    ];
  }
}

/** @param {Field} field */
function valuesPerStep({ whole: [rows, columns], all_species, all_levels }) {
  return rows * columns * all_species.length * all_levels.length;
}
