// What the node sends (docs/reference/http.md), and what cluster.js makes of it for the pages.

import type * as Dagre from "dagre";
import type DygraphClass from "dygraphs";
import type { Child } from "./dom.js";

declare global {
  const dagre: typeof Dagre;
  const Dygraph: typeof DygraphClass;
}

export interface Page {
  title: string;
  view(cluster: Cluster): Child[];
  /** Fetches what only this page needs, at each poll. */
  refresh?(): Promise<void>;
  /** Called once the view is in the document. */
  drawn?(): void;
  close?(): void;
}

// GET /v1/status

interface Counts {
  records_in: number;
  records_out: number;
  rejected: number;
  late: number;
  first_rejection?: string;
  first_late?: string;
}

export interface TaskStatus extends Counts {
  node: string;
  restarts: number;
}

export interface ComponentStatus extends Counts {
  name: string;
  type: string;
  inputs: string[];
  operation: string;
  /** If its tasks are workers: the node of the task that feeds them. */
  head?: string;
  operations?: string[];
  sink: boolean;
  copies: number;
  tasks: TaskStatus[];
}

export interface Adaptation {
  aid: number;
  what: string;
  who: string;
  why: string;
  outcome: string;
  detail?: string;
  asked_at: number;
  duration_ms?: number;
  pause_ms?: number;
  /** Of a switch. */
  protocol?: string;
  predicted_ms?: number;
  measured_ms?: number;
}

export interface JobStatus {
  name: string;
  state: string;
  reason?: string;
  replicas: number;
  copies: number;
  step: number;
  stable_step: number;
  single_points_of_failure: string[];
  components: ComponentStatus[];
  history: Adaptation[];
  policies?: { name: string; type: string; advise: boolean; disabled: boolean; note: string }[];
}

export interface NodeStatus {
  name: string;
  state: string;
  address: string;
  labels: Record<string, string>;
  trouble?: string;
  drain?: { remaining: string[]; stuck: string[] };
}

export interface Status {
  controller: string;
  store_trouble?: string;
  single_points_of_failure: string[];
  nodes: NodeStatus[];
  jobs: JobStatus[];
}

// GET /v1/view

export interface TaskReading {
  records_in: number;
  records_out: number;
  busy: number;
  blocked: number;
  backlog: number;
}

export interface Moment {
  at: number;
  records_in: number;
  records_out: number;
  latency_p50_ms: number;
  latency_p99_ms: number;
  stable_step: number;
  state_bytes: number;
  restarts: number;
  down_nodes: string[];
}

export interface NodeReading {
  own_load: number;
  foreign_load: number;
  memory_bytes: number;
}

export interface TaskView {
  history: TaskReading[];
  hot_keys: { key: string; share: number }[];
}

export interface ComponentView {
  name: string;
  head: TaskView | null;
  tasks: TaskView[];
}

export interface JobView {
  name: string;
  bottleneck: string;
  history: Moment[];
  components: ComponentView[];
}

export interface View {
  now: number;
  nodes: { name: string; history: NodeReading[] }[];
  jobs: JobView[];
}

// Both together

export interface Task extends TaskStatus {
  load: TaskReading;
  hot_key?: { key: string; share: number };
}

export interface Component extends ComponentStatus {
  load: TaskReading;
  tasks: Task[];
}

export interface Incident {
  at: number;
  lasts_ms: number;
  kind: "adaptation" | "fault";
  text: string;
}

export interface Job extends JobStatus {
  active: boolean;
  /** Records read a second. */
  throughput: number;
  bottleneck: string;
  components: Component[];
  moments: Moment[];
  incidents: Incident[];
}

export interface ClusterNode extends NodeStatus {
  load?: NodeReading;
}

export interface Cluster extends Status {
  nodes: ClusterNode[];
  jobs: Job[];
  /** False if this poll got no readings, so that its rates are 0 for want of them. */
  measured: boolean;
}

// Other routes

export interface ComponentType {
  name: string;
  plugin?: string;
  summary: string;
  options: { name: string; meaning: string }[];
}

export interface Broker {
  name: string;
  up: boolean;
  epoch: number;
  links: { to: string; up: boolean; events: number }[];
  subscriptions: number;
  published: number;
  delivered: number;
  trouble?: string;
}

export interface Overlay {
  epoch: number;
  at_rest: boolean;
  brokers: Broker[];
  logs: {
    origin: string;
    owner: string;
    holders: string[];
    start: number;
    end: number;
    bytes: number;
    trouble?: string;
  }[];
  changes: { epoch: number; operation: "join" | "leave"; broker: string; brokers: number }[];
}

/** A record of `grid_reduce`. */
export interface Field {
  time: string;
  species: string;
  level: number;
  grid: number[];
  latitudes: number[];
  longitudes: number[];
  whole: [rows: number, columns: number];
  all_species: string[];
  all_levels: number[];
}
