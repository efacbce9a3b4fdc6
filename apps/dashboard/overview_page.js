// The cluster: its jobs and its nodes.

import { h } from "./dom.js";
import { bytes, count, counted, duration, rate, sum } from "./format.js";
import { badge, banner, button, emptyState, link, meter, panel, sparkline, table, tiles } from "./parts.js";
import { drain, injectFault, undrain } from "./steering.js";

/** @import { Cluster, ClusterNode, Job, Page } from "./shapes.js" */

/** @param {Job} job */
const tasksOf = (job) => job.components.flatMap(({ tasks }) => tasks);

/** @param {Job} job */
function jobRow(job) {
  const latency = job.moments.at(-1)?.latency_p99_ms;
  return [
    h(
      "div",
      {},
      h("a.name", { href: link("jobs", job.name) }, job.name),
      job.reason && h("small", {}, job.reason),
    ),
    badge(job.state),
    sparkline(job.moments.slice(-120).map((moment) => moment.records_in)),
    job.active ? rate(job.throughput) : "",
    job.active && latency ? duration(latency) : "",
    count(tasksOf(job).length),
    count(sum(tasksOf(job), (task) => task.restarts)),
    job.bottleneck && h("span.badge.warn", {}, job.bottleneck),
  ];
}

/**
 * @param {Cluster} cluster
 * @param {ClusterNode} node
 */
function nodeRow(cluster, { name, state, address, labels, trouble, drain: draining, load }) {
  const { "allow-faults": takesFaults, ...own } = labels;
  const tasks = cluster.jobs
    .filter((job) => job.active)
    .flatMap(tasksOf)
    .filter((task) => task.node === name);
  const notes = [
    trouble,
    ...(draining?.remaining ?? []).map((what) => `yet to leave: ${what}`),
    ...(draining?.stuck ?? []).map((what) => `cannot leave: ${what}`),
  ];
  return [
    h(
      "div",
      {},
      h("strong", {}, name),
      name === cluster.controller && h("span.tag", {}, "controller"),
      Object.entries(own).map(([key, value]) => h("span.tag", {}, `${key}=${value}`)),
      notes.map((note) => note && h("small", {}, note)),
    ),
    badge(state),
    h("code", {}, address),
    load && meter(load.own_load),
    load && meter(load.foreign_load),
    load && bytes(load.memory_bytes),
    count(tasks.length),
    h(
      "div.actions",
      {},
      draining
        ? button("Undrain", () => undrain(name), { "aria-label": `Undrain ${name}` })
        : state === "up" && button("Drain", () => drain(name), { "aria-label": `Drain ${name}` }),
      takesFaults &&
        button("Fault", () => injectFault(name), { "aria-label": `Inject a fault into ${name}` }),
    ),
  ];
}

/** @implements {Page} */
export class OverviewPage {
  title = "Cluster";

  /** @param {Cluster} cluster */
  view(cluster) {
    const { nodes, jobs, store_trouble, single_points_of_failure: weakSpots } = cluster;
    const active = jobs.filter((job) => job.active);
    const down = nodes.filter((node) => node.state === "down").length;
    const waiting = active.filter((job) => job.state === "waiting").length;
    return [
      h("div.heading", {}, h("h1", {}, "Cluster")),
      store_trouble && banner("bad", "The controller cannot use the store", store_trouble),
      tiles([
        ["Nodes", `${nodes.length - down} of ${nodes.length}`, down > 0 ? `${down} down` : "all up"],
        [
          "Jobs running",
          count(active.length - waiting),
          `${waiting} waiting, ${jobs.length - active.length} ended`,
        ],
        ["Records read", rate(sum(active, (job) => job.throughput)), "by all sources"],
        [
          "Tasks",
          count(active.flatMap(tasksOf).length),
          `in ${counted(
            sum(active, (job) => job.components.length),
            "component",
          )}`,
        ],
      ]),
      panel(
        "Jobs",
        null,
        jobs.length > 0
          ? table(
              ["Job", "State", "Throughput", ">Read", ">Latency, p99", ">Tasks", ">Restarts", "Bottleneck"],
              jobs.map(jobRow),
            )
          : emptyState(
              "No jobs yet",
              "Start one with ",
              h("code", {}, `meander submit JOB.yaml --at ${location.origin}`),
            ),
      ),
      panel(
        "Nodes",
        null,
        table(
          ["Node", "State", "Address", "Own CPU", "Foreign CPU", ">Memory", ">Tasks", ""],
          nodes.map((node) => nodeRow(cluster, node)),
        ),
        weakSpots.length > 0 && h("footer.caption", {}, `Single points of failure: ${weakSpots.join("; ")}`),
      ),
    ];
  }
}
