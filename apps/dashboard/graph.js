// A job's graph, and under it a lane for each node with the tasks that run there, in their component's column.

import { h } from "./dom.js";
import { count, counted, percent, rate } from "./format.js";
import { badge, bar } from "./parts.js";

/**
 * @import { Cluster, Component, Job, Task } from "./shapes.js"
 * @typedef {{x: number, y: number}} Point
 * @typedef {object} Layout
 * @property {Map<string, Point>} cards Each component's top left corner.
 * @property {{from: string, points: Point[]}[]} edges
 * @property {number[]} columns Where each begins.
 * @property {number} cardWidth
 * @property {number} width
 * @property {number} height
 * @typedef {{selected: string, select: (component: string) => void, migrate: (component: Component, task: number) => void}} Controls
 */

const LABEL_WIDTH = 116;
const CARD_HEIGHT = 92;
const MARGIN = 22;
const PITCH = { least: 172, most: 420 };

/**
 * @param {Component[]} components
 * @param {number} pitch From one column to the next.
 * @returns {Layout}
 */
function arrange(components, pitch) {
  const cardWidth = Math.round(Math.min(pitch * 0.8, Math.max(pitch * 0.6, 212)));
  // Dagre keeps nodes in plain objects, where a component named "constructor" would already exist.
  const id = (/** @type {string} */ name) => `c:${name}`;
  const graph = new dagre.graphlib.Graph().setDefaultEdgeLabel(() => ({}));
  graph.setGraph({ rankdir: "LR", ranksep: pitch - cardWidth, nodesep: 22, edgesep: 14, marginy: MARGIN });
  for (const { name } of components) graph.setNode(id(name), { width: cardWidth, height: CARD_HEIGHT });
  const links = components.flatMap(({ name, inputs }) => inputs.map((from) => ({ from, to: name })));
  for (const { from, to } of links) graph.setEdge(id(from), id(to));
  dagre.layout(graph);

  /** @type {(point: Point, dx?: number, dy?: number) => Point} */
  const placed = ({ x, y }, dx = 0, dy = 0) => ({
    x: Math.round(x + LABEL_WIDTH + dx),
    y: Math.round(y + dy),
  });
  const cards = new Map(
    components.map(({ name }) => [name, placed(graph.node(id(name)), -cardWidth / 2, -CARD_HEIGHT / 2)]),
  );
  const edges = links.map(({ from, to }) => {
    const [start, end] = [graph.node(id(from)), graph.node(id(to))];
    const side = (Math.sign(end.x - start.x) * cardWidth) / 2;
    const { points } = graph.edge(id(from), id(to));
    if (side <= 0) return { from, points: points.map((point) => placed(point)) };
    // Every second inner point lies in a column that the edge passes, where it must run level to miss the cards.
    const passes = points.slice(1, -1).filter((_, index) => index % 2 === 1);
    const around = passes.flatMap((point) => [placed(point, -side), placed(point, side)]);
    return { from, points: [placed(start, side), ...around, placed(end, -side)] };
  });
  const columns = [...new Set([...cards.values()].map(({ x }) => x))].sort((a, b) => a - b);
  const { width = 0, height = 0 } = graph.graph();
  return { cards, edges, columns, cardWidth, width: LABEL_WIDTH + width + MARGIN, height };
}

let remembered = { key: "", layout: /** @type {Layout | null} */ (null) };

/**
 * Fits the width where the cards stay readable; beyond that the graph scrolls.
 * @param {Component[]} components
 * @param {number} room
 */
function layoutOf(components, room) {
  const key = JSON.stringify([room, components.map(({ name, inputs }) => [name, inputs])]);
  if (remembered.key === key && remembered.layout) return remembered.layout;
  const columns = arrange(components, PITCH.least).columns.length;
  const pitch = Math.floor((room - LABEL_WIDTH - MARGIN) / (columns - 0.2));
  const layout = arrange(components, Math.min(Math.max(pitch, PITCH.least), PITCH.most));
  remembered = { key, layout };
  return layout;
}

/** @param {Point[]} points */
const curve = (points) =>
  points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      const middle = before && (before.x + x) / 2;
      return before ? `C${middle},${before.y} ${middle},${y} ${x},${y}` : `M${x},${y}`;
    })
    .join("");

/**
 * @param {Job} job
 * @param {Layout} layout
 */
function edgesView(job, { edges, width, height }) {
  const flows = new Map(job.components.map(({ name, load }) => [name, load.records_out]));
  const most = Math.max(...flows.values(), 1);
  const arrow = h(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 8 8",
      refX: 7.5,
      refY: 4,
      markerWidth: 9,
      markerHeight: 9,
      markerUnits: "userSpaceOnUse",
      orient: "auto",
    },
    h("path", { d: "M0,0L8,4L0,8z" }),
  );
  return h(
    "svg.edges",
    { width, height, "aria-hidden": "true" },
    arrow,
    edges.map(({ from, points }) => {
      const flow = flows.get(from) ?? 0;
      return h(
        "g",
        {},
        flow > 0 &&
          h("path.flow", { d: curve(points), "stroke-width": (4 + 14 * Math.sqrt(flow / most)).toFixed(0) }),
        h("path.edge", { d: curve(points), "marker-end": "url(#arrow)" }),
      );
    }),
  );
}

/**
 * @param {Job} job
 * @param {Component} component
 * @param {Layout} layout
 * @param {Controls} controls
 */
function card(
  job,
  { name, type, operation, operations = [], sink, tasks, load },
  layout,
  { selected, select },
) {
  const { x, y } = layout.cards.get(name) ?? { x: 0, y: 0 };
  const isBottleneck = job.bottleneck === name;
  return h(
    "button.card",
    {
      class: isBottleneck && "bottleneck",
      "aria-pressed": String(name === selected),
      "data-component": name,
      style: { left: `${x}px`, top: `${y}px`, width: `${layout.cardWidth}px`, height: `${CARD_HEIGHT}px` },
      title: `${name}: ${percent(load.busy)} busy, ${percent(load.blocked)} blocked`,
      onclick: () => select(name),
    },
    h("span.row", {}, h("strong", {}, name), h("span.muted", {}, tasks.length > 1 && `×${tasks.length}`)),
    h("span.row.muted", {}, h("span", {}, operations.length > 1 ? `${type}, ${operation}` : type)),
    h(
      "span.row",
      {},
      h("b", {}, rate(sink ? load.records_in : load.records_out)),
      h("span.muted", {}, load.backlog >= 1 && `${count(load.backlog)} behind`),
    ),
    bar(load.busy),
    isBottleneck && h("span.flag", {}, "bottleneck"),
  );
}

/**
 * @param {Component} component
 * @param {Task} task
 * @param {number} index
 * @param {Controls} controls
 */
function taskTile(component, { load, restarts }, index, controls) {
  const title =
    `${component.name}/${index}: ${rate(load.records_in)} in, ${percent(load.busy)} busy, ` +
    `${count(load.backlog)} steps behind, ${counted(restarts, "restart")}`;
  // The table of tasks offers the same to the keyboard, without a stop at each of a hundred tiles.
  return h(
    "button.task",
    {
      class: `heat-${Math.min(Math.floor(load.busy * 5), 4)}${restarts > 0 ? " restarted" : ""}`,
      title,
      tabindex: -1,
      "data-task": `${component.name}/${index}`,
      onclick: () => controls.migrate(component, index),
    },
    index,
  );
}

/**
 * @param {Job} job
 * @param {{name: string, state: string}} node
 * @param {Layout} layout
 * @param {Controls} controls
 */
function lane(job, node, layout, controls) {
  const cells = layout.columns.map((x, column) => {
    const members = job.components.filter(({ name }) => layout.cards.get(name)?.x === x);
    const groups = members.map((component) => {
      const here = component.tasks.flatMap((task, index) =>
        task.node === node.name ? [taskTile(component, task, index, controls)] : [],
      );
      if (component.head && component.head === node.name) here.unshift(h("span.head", {}, "head"));
      return (
        here.length > 0 && h("div.group", {}, members.length > 1 && h("small", {}, component.name), here)
      );
    });
    const gap = column === 0 ? 0 : x - layout.columns[column - 1] - layout.cardWidth;
    return h("div.cell", { style: { width: `${layout.cardWidth}px`, "margin-left": `${gap}px` } }, groups);
  });
  return h(
    "div.lane",
    { class: node.state, "data-node": node.name },
    h(
      "div.label",
      { style: { width: `${LABEL_WIDTH}px` }, title: node.name },
      h("strong", {}, node.name || "unplaced"),
      node.state !== "up" && node.name && badge(node.state),
    ),
    cells,
  );
}

/**
 * @param {Cluster} cluster
 * @param {Job} job
 * @param {number} room The width to fill.
 * @param {Controls} controls
 */
export function graphView(cluster, job, room, controls) {
  const layout = layoutOf(job.components, room);
  const used = new Set(
    job.components.flatMap(({ tasks, head }) => [...tasks.map((task) => task.node), ...(head ? [head] : [])]),
  );
  const showsAll = cluster.nodes.length <= 8;
  const nodes = cluster.nodes.filter(({ name }) => showsAll || used.has(name));
  const lanes = used.has("") ? [...nodes, { name: "", state: "down" }] : nodes;
  return h(
    "div.scrolls",
    {},
    h(
      "div.graph",
      { style: { "min-width": `${layout.width}px` } },
      h(
        "div.cards",
        { style: { height: `${layout.height}px` } },
        edgesView(job, layout),
        job.components.map((component) => card(job, component, layout, controls)),
      ),
      lanes.map((node) => lane(job, node, layout, controls)),
    ),
  );
}

export const graphLegend = () =>
  h(
    "span.legend",
    {},
    "idle",
    [0, 1, 2, 3, 4].map((heat) => h("span.task", { class: `heat-${heat}` })),
    "busy",
    h("span.task.heat-0.restarted.apart"),
    "restarted",
  );
