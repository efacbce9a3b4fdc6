// The forms that change a job, a node or the overlay.

import { ApiError, get, post, route, sleep } from "./api.js";
import { openForm, plainChoices } from "./dialog.js";
import { duration } from "./format.js";

/**
 * @import { Adaptation, Cluster, Component, ComponentType, Job } from "./shapes.js"
 * @import { Field, Form } from "./dialog.js"
 */

/**
 * Polls through a controller's failover, since the request stands.
 * @param {string} job
 * @param {number} aid
 * @param {(text: string) => void} progress
 */
async function outcomeOf(job, aid, progress) {
  for (; ; await sleep(200)) {
    /** @type {Adaptation | null} */
    const entry = await get(route("jobs", job, "adaptations", aid)).catch((error) => {
      if (error instanceof ApiError && error.status === 503) return null;
      throw error;
    });
    if (entry?.outcome === "committed")
      return `Committed in ${duration(entry.duration_ms ?? 0)}: ${entry.what}`;
    if (entry?.outcome === "refused") throw new Error(`Refused: ${entry.detail}`);
    if (entry?.outcome === "aborted") throw new Error(`Aborted: ${entry.detail}`);
    progress(
      entry ? entry.detail || `Adaptation ${aid} is ${entry.outcome}…` : "Waiting for the controller…",
    );
  }
}

/**
 * @param {Job} job
 * @param {Omit<Form, "act">} form
 * @param {(values: Record<string, string>) => object} change
 */
function openAdaptation(job, form, change) {
  openForm({
    ...form,
    fields: [
      ...form.fields,
      { name: "why", label: "Reason, for the history", input: { placeholder: "optional" } },
    ],
    async act(values, progress) {
      const request = { changes: [change(values)], who: "dashboard", why: values.why };
      const { aid } = await post(route("jobs", job.name, "adaptations"), request);
      return outcomeOf(job.name, aid, progress);
    },
  });
}

/**
 * @param {number} initial
 * @returns {Field}
 */
const totalTasks = (initial) => ({
  name: "tasks",
  label: "New total of tasks",
  initial,
  input: { type: "number", min: 1, required: true },
});

/**
 * @param {Cluster} cluster
 * @param {Job} job
 * @param {Component} component
 * @param {number} [task]
 */
export function migrate(cluster, job, { name, tasks }, task) {
  const targets = cluster.nodes.filter((node) => node.state === "up").map((node) => node.name);
  /** @type {[string, string][]} */
  const which = tasks.map(({ node }, index) => [
    `${name}/${index}`,
    `${name}/${index}, on ${node || "no node"}`,
  ]);
  openAdaptation(
    job,
    {
      title: `Migrate ${name}`,
      verb: "Migrate",
      about: "The job goes on while the task moves, with its state.",
      fields: [
        { name: "task", label: "Task", choices: [[name, "all tasks"], ...which], initial: `${name}/${task}` },
        {
          name: "to",
          label: "To node",
          choices: plainChoices(targets),
          initial: targets.find((node) => node !== tasks[task ?? 0]?.node),
        },
        {
          name: "protocol",
          label: "Protocol",
          choices: [
            ["rollforward", "rollforward: the old task serves until the new has caught up"],
            ["rollback", "rollback: the old task stops at once"],
          ],
        },
      ],
    },
    ({ task: chosen, to, protocol }) => ({ migrate: chosen, to, protocol }),
  );
}

/**
 * @param {Job} job
 * @param {Component} component
 */
export function split(job, { name, tasks }) {
  openAdaptation(
    job,
    {
      title: `Split ${name}`,
      verb: "Split",
      about: "The output stays the same, byte for byte.",
      fields: [
        totalTasks(tasks.length * 2),
        {
          name: "mode",
          label: "Mode",
          choices: [
            ["parallel", "parallel: each task takes a share"],
            ["redundant", "redundant: copies do the same work"],
          ],
        },
      ],
    },
    (values) => ({ split: name, tasks: Number(values.tasks), mode: values.mode }),
  );
}

/**
 * @param {Job} job
 * @param {Component} component
 */
export function merge(job, { name, tasks }) {
  openAdaptation(
    job,
    {
      title: `Merge ${name}`,
      verb: "Merge",
      about: "Redundant copies go first.",
      fields: [totalTasks(Math.ceil(tasks.length / 2))],
    },
    (values) => ({ merge: name, tasks: Number(values.tasks) }),
  );
}

/**
 * @param {Job} job
 * @param {Component} component
 */
export function switchOperation(job, { name, operation, operations = [] }) {
  openAdaptation(
    job,
    {
      title: `Switch ${name}`,
      verb: "Switch",
      about: `Its operation is now ${operation}.`,
      fields: [
        {
          name: "to",
          label: "To operation",
          choices: plainChoices(operations.filter((each) => each !== operation)),
        },
        { name: "protocol", label: "Protocol", choices: plainChoices(["auto", "rollforward", "rollback"]) },
        {
          name: "consistency",
          label: "Consistency",
          choices: [
            ["strong", "strong: every result once"],
            ["weak", "weak: unordered results may repeat"],
          ],
        },
      ],
    },
    ({ to, protocol, consistency }) => ({ switch: name, to, protocol, consistency }),
  );
}

/**
 * @param {Job} job
 * @param {Component} component
 * @param {ComponentType} [type]
 */
export function setOption(job, { name, inputs }, type) {
  const names = [
    ...new Set([
      ...(inputs.length === 0 ? ["rate"] : []),
      ...(type?.options ?? []).map((option) => option.name),
    ]),
  ];
  openAdaptation(
    job,
    {
      title: `Set an option of ${name}`,
      verb: "Set",
      about: `It takes effect at one step in all tasks.${names.length ? ` Its type takes ${names.join(", ")}.` : ""}`,
      fields: [
        {
          name: "option",
          label: "Option",
          input: { required: true, placeholder: "a nested one as fields.celsius" },
        },
        { name: "value", label: "Value", input: { placeholder: "empty removes the option" } },
      ],
    },
    ({ option, value }) => ({ set: name, options: { [option]: value === "" ? null : value } }),
  );
}

/**
 * A form without fields, for a request without a body.
 * @param {Pick<Form, "title" | "verb" | "about" | "destructive">} form
 * @param {string} path
 * @param {string} done
 */
function confirmRequest(form, path, done) {
  openForm({ ...form, fields: [], act: () => post(path).then(() => done) });
}

/**
 * @param {Job} job
 * @param {Adaptation} entry
 */
export const abort = (job, { aid, what }) =>
  confirmRequest(
    { title: `Abort adaptation ${aid}`, verb: "Abort", about: `The job stays as it was before “${what}”.` },
    route("jobs", job.name, "adaptations", aid, "abort"),
    `Adaptation ${aid} is aborted`,
  );

/** @param {Job} job */
export const stop = ({ name }) =>
  confirmRequest(
    {
      title: `Stop ${name}`,
      verb: "Stop",
      destructive: true,
      about: "It takes a last checkpoint, from which it can be resumed.",
    },
    route("jobs", name, "stop"),
    `${name} is stopping`,
  );

/** @param {string} node */
export const drain = (node) =>
  confirmRequest(
    {
      title: `Drain ${node}`,
      verb: "Drain",
      about: "Its tasks and copies move to other nodes, and it gets no new work.",
    },
    route("nodes", node, "drain"),
    `${node} is draining`,
  );

/** @param {string} node */
export const undrain = (node) =>
  confirmRequest(
    { title: `Undrain ${node}`, verb: "Undrain", about: "It may be given work again." },
    route("nodes", node, "undrain"),
    `${node} takes work again`,
  );

/** @param {string} node */
export function leaveOverlay(node) {
  openForm({
    title: `Remove broker ${node}`,
    verb: "Remove",
    about: "Other brokers take over its logs. If none can, the removal is refused unless you force it.",
    fields: [
      {
        name: "force",
        label: "If no other broker can take over",
        choices: [
          ["no", "Keep it"],
          ["yes", `Force: its events stay on ${node} alone, and publishers wait or fail`],
        ],
      },
    ],
    async act({ force }) {
      await post(route("brokers", node, "leave"), { force: force === "yes" });
      return `${node} has left the overlay`;
    },
  });
}

/** @param {string[]} candidates */
export function joinOverlay(candidates) {
  openForm({
    title: "Add a broker",
    verb: "Add",
    about: "The node joins the overlay in a new epoch.",
    fields: [
      { name: "node", label: "Node", choices: plainChoices(candidates) },
      { name: "neighbors", label: "Neighbours", input: { placeholder: "optional, as a, b" } },
    ],
    async act({ node, neighbors }) {
      const { epoch } = await post(route("brokers", node, "join"), {
        neighbors: neighbors.split(/[\s,]+/).filter(Boolean),
      });
      return `${node} joined the overlay in epoch ${epoch}`;
    },
  });
}

/** @type {Record<string, [label: string, (node: string, lasts: string) => object]>} */
const FAULTS = {
  pause: ["pause: freeze its process", (node, lasts) => ({ pause: node, for: lasts })],
  partition: ["partition: cut it off from the others", (node, lasts) => ({ partition: node, for: lasts })],
  delay: ["delay: add 100 ms to its links", (node, lasts) => ({ delay: node, by: "100ms", for: lasts })],
  disk: ["disk: make it full", (node, lasts) => ({ disk: node, mode: "full", for: lasts })],
  failing: ["disk: make it fail", (node, lasts) => ({ disk: node, mode: "failing", for: lasts })],
  load: ["load: keep its processors busy", (node, lasts) => ({ load: node, for: lasts })],
  kill: ["kill: SIGKILL, until it is started again", (node) => ({ kill: node })],
  snapshot: ["snapshot: copy its data folder", (node) => ({ snapshot: node })],
  restore: ["restore: kill it, and put that copy back", (node) => ({ restore: node })],
  "cut-log": ["disk: kill it, and cut its log short", (node) => ({ disk: node, mode: "cut-log" })],
  stranger: [
    "stranger: end it, and put another cluster's node there",
    (node, lasts) => ({ stranger: node, foreign: true, for: lasts }),
  ],
  heal: ["heal: end its faults", (node) => ({ heal: node })],
};

/** @param {string} node */
export function injectFault(node) {
  openForm({
    title: `Inject a fault into ${node}`,
    verb: "Inject",
    destructive: true,
    about: "The node obeys because it was started with --allow-faults.",
    fields: [
      {
        name: "kind",
        label: "Fault",
        choices: Object.entries(FAULTS).map(([kind, [label]]) => [kind, label]),
      },
      { name: "lasts", label: "For", initial: "5s", input: { required: true } },
    ],
    async act({ kind, lasts }) {
      const { note } = await post(route("nodes", node, "faults"), FAULTS[kind][1](node, lasts));
      return `Injected: ${kind} ${node}${note ? ` (${note})` : ""}`;
    },
  });
}
