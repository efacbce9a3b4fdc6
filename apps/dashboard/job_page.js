// One job: its graph, charts, tasks, history and checkpoints.

import { get } from "./api.js";
import { TimeChart, incidentStrip } from "./charts.js";
import { h } from "./dom.js";
import { amount, bytes, clock, count, counted, duration, percent, rate, sum } from "./format.js";
import { graphLegend, graphView } from "./graph.js";
import { badge, banner, button, emptyState, link, meter, panel, table, tiles } from "./parts.js";
import * as steer from "./steering.js";
import { Tap } from "./tap.js";

/** @import { Adaptation, Cluster, Component, ComponentType, Job, Page } from "./shapes.js" */

const SHORTEST_SPAN_MS = 30_000;
const SHOWN_CHECKPOINTS = 30;
const HOT_SHARE = 0.5;

/** @param {Job} job */
function figures({ active, throughput, components, moments, step, stable_step, copies, replicas }) {
  const latest = active ? moments.at(-1) : undefined;
  const tasks = components.flatMap((component) => component.tasks);
  const read = sum(
    components.filter(({ inputs }) => inputs.length === 0),
    (source) => source.records_out,
  );
  const [median, tail] = [latest?.latency_p50_ms, latest?.latency_p99_ms].map((ms) =>
    ms ? duration(ms) : "–",
  );
  return tiles([
    ["Throughput", active ? rate(throughput) : "–", `${counted(read, "record")} read`],
    ["Latency", median, `${tail} at the 99th percentile`],
    [
      "Tasks",
      count(tasks.length),
      `on ${counted(new Set(tasks.map((task) => task.node)).size, "node")}, ${counted(
        sum(tasks, (task) => task.restarts),
        "restart",
      )}`,
    ],
    [
      "Checkpoint",
      `step ${count(stable_step)}`,
      `${counted(Math.max(step - stable_step, 0), "step")} back, ${copies} of ${replicas} copies`,
    ],
  ]);
}

/** @param {Adaptation} entry */
const switchCost = ({ protocol, predicted_ms = 0, measured_ms = 0 }) =>
  `by ${protocol}: ${duration(measured_ms)}, predicted ${duration(predicted_ms)}`;

/**
 * @param {Job} job
 * @param {Adaptation} entry
 */
function historyRow(job, entry) {
  const { aid, asked_at, what, who, why, outcome, detail, duration_ms, pause_ms } = entry;
  const isOpen = outcome === "queued" || outcome === "running";
  return [
    aid,
    clock(asked_at),
    h("div", {}, what, detail && h("small", {}, detail), entry.protocol && h("small", {}, switchCost(entry))),
    h("div", {}, who, why && h("small", {}, why)),
    badge(outcome),
    isOpen
      ? button("Abort", () => steer.abort(job, entry))
      : outcome === "committed" && duration(duration_ms ?? 0),
    outcome === "committed" && duration(pause_ms ?? 0),
  ];
}

/** @param {Job} job */
function historyPanel(job) {
  const rows = job.history.map((entry) => historyRow(job, entry)).reverse();
  const policies = job.policies?.map(({ name, advise, disabled, note }) =>
    h(
      "span.badge",
      { class: disabled ? "bad" : "calm", title: note },
      name,
      disabled ? ", disabled" : advise && ", advising",
    ),
  );
  return panel(
    "History",
    policies ? ["Policies", ...policies] : null,
    rows.length > 0
      ? table([">AID", "Asked", "Change", "Who and why", "Outcome", ">Took", ">Pause"], rows)
      : emptyState(
          "No adaptations yet",
          "Migrations, splits and other changes are listed here, with who asked and why.",
        ),
  );
}

/** @param {Job} job */
function checkpointPanel({ moments, single_points_of_failure: weakSpots }) {
  const firsts = moments.filter(
    (moment, index) => index > 0 && moment.stable_step > moments[index - 1].stable_step,
  );
  const rows = firsts
    .slice(-SHOWN_CHECKPOINTS)
    .reverse()
    .map(({ at, stable_step, state_bytes }) => [clock(at), count(stable_step), bytes(state_bytes)]);
  return panel(
    "Checkpoints",
    null,
    rows.length > 0
      ? table(["Stable by", ">Step", ">State"], rows)
      : emptyState("No recent checkpoint", "A job takes them only while it makes steps."),
    weakSpots.length > 0 && h("footer.caption", {}, `Single points of failure: ${weakSpots.join("; ")}`),
  );
}

/** @implements {Page} */
export class JobPage {
  #selected = "";
  /** @type {Tap | null} */
  #tap = null;
  /** @type {ComponentType[]} */
  #types = [];
  /** @type {Job | undefined} */
  #job;
  #charts = [
    new TimeChart("Records a second", amount, [
      { label: "read", color: "--accent", of: (moment) => moment.records_in },
      { label: "written", color: "--second", of: (moment) => moment.records_out },
    ]),
    new TimeChart("Latency", duration, [
      { label: "median", color: "--accent", of: (moment) => moment.latency_p50_ms || null },
      { label: "99th percentile", color: "--second", of: (moment) => moment.latency_p99_ms || null },
    ]),
  ];

  /**
   * @param {string} name
   * @param {() => void} redraw
   */
  constructor(name, redraw) {
    this.title = name;
    this.redraw = redraw;
  }

  async refresh() {
    if (this.#types.length === 0) this.#types = (await get("v1/types")).components;
  }

  close() {
    this.#tap?.pause();
    for (const chart of this.#charts) chart.close();
  }

  /** @param {Cluster} cluster */
  view(cluster) {
    const job = (this.#job = cluster.jobs.find(({ name }) => name === this.title));
    if (!job)
      return [
        emptyState(`There is no job “${this.title}”`, h("a", { href: "#/" }, "See the cluster's jobs")),
      ];
    const named = (/** @type {string | undefined} */ wanted) =>
      job.components.find(({ name }) => name === wanted);
    const component =
      named(this.#selected) ??
      named(job.bottleneck) ??
      job.components.reduce((widest, each) => (each.tasks.length > widest.tasks.length ? each : widest));
    this.#selected = component.name;
    const room = document.querySelector("main")?.clientWidth ?? 0;
    return [
      h(
        "div.heading",
        {},
        h("h1", {}, job.name),
        badge(job.state),
        h(
          "div.actions",
          {},
          job.active &&
            named("viewer")?.type === "grid_reduce" &&
            h("a.button.primary", { href: link("jobs", job.name, "viewer") }, "Open the viewer"),
          job.active && button("Stop", () => steer.stop(job)),
        ),
      ),
      job.reason && banner(job.state === "waiting" ? "warn" : "bad", `The job is ${job.state}`, job.reason),
      figures(job),
      panel(
        "Graph",
        graphLegend(),
        graphView(cluster, job, room, {
          selected: component.name,
          select: (name) => this.#change(() => (this.#selected = name)),
          migrate: (owner, task) => job.active && steer.migrate(cluster, job, owner, task),
        }),
      ),
      h("div.columns", {}, this.#chartPanel(job), this.#componentPanel(cluster, job, component)),
      this.#tap?.view(() => this.#openTap(null)),
      h("div.columns.wide-first", {}, historyPanel(job), checkpointPanel(job)),
    ];
  }

  drawn() {
    if (!this.#job) return;
    for (const chart of this.#charts) chart.draw(this.#job.moments, this.#job.incidents, spanOf(this.#job));
  }

  /** @param {() => void} edit */
  #change(edit) {
    edit();
    this.redraw();
  }

  /** @param {string | null} component */
  #openTap(component) {
    this.#tap?.pause();
    this.#change(() => (this.#tap = component ? new Tap(this.title, component, this.redraw) : null));
    document.querySelector("[aria-label^='Tap of']")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Job} job */
  #chartPanel(job) {
    const keys = ["adaptation", "fault"].map((kind) =>
      h("span.key.upright", { style: { "--key": `var(--${kind})` } }, kind),
    );
    return panel(
      "Over time",
      keys,
      job.moments.length > 0
        ? h(
            "div.charts",
            {},
            incidentStrip(job.incidents, spanOf(job)),
            this.#charts.map((chart) => chart.view()),
          )
        : emptyState(
            "No measurements",
            job.active ? "The first come within a few seconds." : "They are taken while a job runs.",
          ),
    );
  }

  /**
   * @param {Cluster} cluster
   * @param {Job} job
   * @param {Component} component
   */
  #componentPanel(cluster, job, component) {
    const {
      name,
      type,
      operation,
      operations = [],
      tasks,
      rejected,
      late,
      first_rejection,
      first_late,
    } = component;
    const actions =
      job.active &&
      h(
        "div.toolbar",
        {},
        button("Tap", () => this.#openTap(name)),
        button("Migrate", () => steer.migrate(cluster, job, component, 0)),
        button("Split", () => steer.split(job, component)),
        button("Merge", () => steer.merge(job, component), { disabled: tasks.length < 2 }),
        operations.length > 1 && button("Switch", () => steer.switchOperation(job, component)),
        button("Set", () =>
          steer.setOption(
            job,
            component,
            this.#types.find((each) => each.name === type),
          ),
        ),
      );
    const rows = tasks.map(({ node, load, restarts }, index) => [
      index,
      node,
      rate(load.records_in),
      rate(load.records_out),
      meter(load.busy),
      count(load.backlog),
      restarts,
    ]);
    const hot = tasks.flatMap(({ hot_key }, index) =>
      hot_key && hot_key.share >= HOT_SHARE ? [{ ...hot_key, index }] : [],
    );
    return panel(
      `Component ${name}`,
      `${type}, ${operation}`,
      actions,
      rejected > 0 && banner("warn", `${count(rejected)} rejected`, first_rejection ?? ""),
      late > 0 && banner("warn", `${count(late)} late`, first_late ?? ""),
      job.bottleneck === name &&
        hot.length > 0 &&
        banner(
          "warn",
          "A hot key",
          `${hot[0].key} is ${percent(hot[0].share)} of task ${hot[0].index}'s input`,
        ),
      table([">Task", "Node", ">In", ">Out", "Busy", ">Steps behind", ">Restarts"], rows),
      h(
        "footer.caption",
        {},
        `${counted(component.records_in, "record")} in and ${count(component.records_out)} out so far`,
      ),
    );
  }
}

/**
 * @param {Job} job
 * @returns {import("./charts.js").Span}
 */
function spanOf({ moments }) {
  const end = moments.at(-1)?.at ?? 0;
  return [Math.min(moments[0]?.at ?? 0, end - SHORTEST_SPAN_MS), end];
}
