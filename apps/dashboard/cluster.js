// Joins the cluster's status with its measurements, and keeps each job's recent past.

import { get, route } from "./api.js";
import { counted, sum } from "./format.js";

/** @import * as Shapes from "./shapes.js" */

const KEPT_MS = 10 * 60_000;
/** Readings reach the controller late, so each poll asks again for this much of the last. */
const OVERLAP_MS = 1_500;
const THROUGHPUT_READINGS = 4;
/** Without measurements the status is still worth showing. */
const NO_VIEW = { now: 0, nodes: [], jobs: [] };

/**
 * @param {Shapes.TaskReading[]} readings
 * @param {(values: number[]) => number} amounts How rates combine.
 * @param {(values: number[]) => number} peaks How backlogs and shares of time do.
 * @returns {Shapes.TaskReading}
 */
function combined(readings, amounts, peaks) {
  const all = (/** @type {keyof Shapes.TaskReading} */ name) => readings.map((reading) => reading[name]);
  return {
    records_in: amounts(all("records_in")),
    records_out: amounts(all("records_out")),
    backlog: peaks(all("backlog")),
    busy: peaks(all("busy")),
    blocked: peaks(all("blocked")),
  };
}

/** @param {number[]} values */
const mean = (values) => sum(values, Number) / Math.max(values.length, 1);
/** @param {number[]} values */
const greatest = (values) => Math.max(...values, 0);
/** @param {Shapes.TaskView | undefined} task */
const loadOf = (task) => combined(task?.history.slice(-THROUGHPUT_READINGS) ?? [], mean, mean);

/**
 * A component is as busy as its busiest task.
 * @param {Shapes.ComponentStatus} component
 * @param {Shapes.ComponentView | undefined} view
 * @returns {Shapes.Component}
 */
function measuredComponent(component, view) {
  const tasks = component.tasks.map((task, index) => ({
    ...task,
    load: loadOf(view?.tasks[index]),
    hot_key: view?.tasks[index]?.hot_keys[0],
  }));
  const ofTasks = combined(
    tasks.map((task) => task.load),
    (values) => sum(values, Number) / component.copies,
    greatest,
  );
  const ofHead = view?.head && loadOf(view.head);
  const load = ofHead ? { ...ofHead, busy: Math.max(ofHead.busy, ofTasks.busy) } : ofTasks;
  return { ...component, tasks, load };
}

/**
 * @param {Shapes.Moment[]} moments
 * @returns {Shapes.Incident[]}
 */
function faultsIn(moments) {
  return moments.slice(1).flatMap(({ at, down_nodes, restarts }, index) => {
    const before = moments[index];
    const lost = down_nodes.filter((node) => !before.down_nodes.includes(node));
    const news = [
      ...lost.map((node) => `${node} is down`),
      ...(restarts > before.restarts ? [counted(restarts - before.restarts, "restart")] : []),
    ];
    return news.length > 0
      ? [{ at: before.at, lasts_ms: at - before.at, kind: "fault", text: news.join(", ") }]
      : [];
  });
}

/**
 * @param {Shapes.JobStatus} job
 * @param {Shapes.Moment[]} moments
 */
function incidentsOf({ history }, moments) {
  /** @type {Shapes.Incident[]} */
  const adaptations = history
    .filter(({ outcome }) => outcome === "committed")
    .map((entry) => ({
      at: entry.asked_at,
      lasts_ms: entry.duration_ms ?? 0,
      kind: "adaptation",
      text: entry.what,
    }));
  return [...adaptations, ...faultsIn(moments)].sort((a, b) => a.at - b.at);
}

export class ClusterWatch {
  #since = 0;
  /** @type {Map<string, Shapes.Moment[]>} By job. */
  #moments = new Map();

  /** @returns {Promise<Shapes.Cluster>} */
  async look() {
    /** @type {[Shapes.Status, Shapes.View]} */
    const [status, view] = await Promise.all([
      get(route("status")),
      get(route("view", this.#since)).catch(() => NO_VIEW),
    ]);
    const measured = view !== NO_VIEW && this.#since !== Number.MAX_SAFE_INTEGER;
    // If the past was too much to fetch in time, the next poll asks only for the controller's clock.
    this.#since = view === NO_VIEW ? Number.MAX_SAFE_INTEGER : view.now - OVERLAP_MS;
    const jobs = status.jobs.map((job) =>
      this.#measuredJob(
        job,
        view.jobs.find(({ name }) => name === job.name),
      ),
    );
    this.#moments = new Map(jobs.map(({ name, moments }) => [name, moments]));
    const nodes = status.nodes.map((node) => {
      const readings = view.nodes.find(({ name }) => name === node.name)?.history;
      return { ...node, load: node.state === "down" ? undefined : readings?.at(-1) };
    });
    return { ...status, nodes, jobs, measured };
  }

  /**
   * @param {Shapes.JobStatus} job
   * @param {Shapes.JobView | undefined} view There is none of a job that has ended.
   * @returns {Shapes.Job}
   */
  #measuredJob(job, view) {
    const fresh = view?.history ?? [];
    const [first, last] = [fresh.at(0)?.at ?? Infinity, fresh.at(-1)?.at ?? 0];
    const earlier = this.#moments.get(job.name)?.filter(({ at }) => at < first && at > last - KEPT_MS) ?? [];
    const moments = [...earlier, ...fresh];
    return {
      ...job,
      active: job.state === "running" || job.state === "waiting",
      throughput: mean(fresh.slice(-THROUGHPUT_READINGS).map((moment) => moment.records_in)),
      bottleneck: view?.bottleneck ?? "",
      components: job.components.map((component) =>
        measuredComponent(
          component,
          view?.components.find(({ name }) => name === component.name),
        ),
      ),
      moments,
      incidents: incidentsOf(job, moments),
    };
  }
}
