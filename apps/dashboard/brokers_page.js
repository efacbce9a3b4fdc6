// The broker overlay: its links with their traffic, its logs, and the changes that made its epochs.

import { ApiError, get } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, counted, rate, sum } from "./format.js";
import { badge, button, emptyState, panel, table, tiles } from "./parts.js";
import { joinOverlay, leaveOverlay } from "./steering.js";

/** @import { Broker, Cluster, Overlay, Page } from "./shapes.js" */

const DRAWING = { width: 640, height: 380, margin: 56 };

/**
 * Every total that a rate is shown of, by name.
 * @param {Overlay} overlay
 */
const totalsOf = ({ brokers }) =>
  new Map(
    brokers.flatMap(
      ({ name, published, delivered, links }) =>
        /** @type {[string, number][]} */ ([
          [`published ${name}`, published],
          [`delivered ${name}`, delivered],
          ...links.map(({ to, events }) => [`sent ${name} ${to}`, events]),
        ]),
    ),
  );

/**
 * Brokers stand on an ellipse in the order of their names, so that none moves when links change.
 * @param {Broker[]} brokers
 * @param {(total: string) => number} rateOf
 */
function overlayDrawing(brokers, rateOf) {
  const { width, height, margin } = DRAWING;
  const places = new Map(
    brokers
      .map(({ name }) => name)
      .sort()
      .map((name, index) => {
        const angle = (2 * Math.PI * index) / brokers.length - (brokers.length > 2 ? Math.PI / 2 : Math.PI);
        const reach = brokers.length > 1 ? 1 : 0;
        return [
          name,
          {
            x: width / 2 + reach * Math.cos(angle) * (width / 2 - margin),
            y: height / 2 + reach * Math.sin(angle) * (height / 2 - margin),
          },
        ];
      }),
  );
  const links = brokers.flatMap(({ name, links: own }) =>
    own.flatMap(({ to, up }) => {
      const [from, other] = [places.get(name), places.get(to)];
      const listedTwice = brokers.some(
        (peer) => peer.name === to && peer.links.some((link) => link.to === name),
      );
      return from && other && (name < to || !listedTwice)
        ? [{ from, other, up, flow: rateOf(`sent ${name} ${to}`) + rateOf(`sent ${to} ${name}`) }]
        : [];
    }),
  );
  const most = Math.max(...links.map(({ flow }) => flow), 1);
  return h(
    "svg.overlay",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The overlay's links" },
    links.map(({ from, other, up, flow }) => {
      const d = `M${from.x},${from.y}L${other.x},${other.y}`;
      return h(
        "g",
        {},
        flow > 0 && h("path.flow", { d, "stroke-width": 4 + 14 * Math.sqrt(flow / most) }),
        h("path.edge", { d, class: !up && "down" }),
        flow > 0 && h("text.traffic", { x: (from.x + other.x) / 2, y: (from.y + other.y) / 2 }, rate(flow)),
      );
    }),
    brokers.map(({ name, up }) => {
      const { x, y } = places.get(name) ?? { x: 0, y: 0 };
      const half = Math.max(22, 10 + 4 * Math.min(name.length, 12));
      return h(
        "g.broker",
        { class: !up && "down" },
        h("rect", { x: x - half, y: y - 22, width: 2 * half, height: 44, rx: 22 }),
        h("text", { x, y }, name.length > 12 ? `${name.slice(0, 11)}…` : name),
      );
    }),
  );
}

/** @implements {Page} */
export class BrokersPage {
  title = "Brokers";
  /** @type {{overlay: Overlay, totals: Map<string, number>, at: number}[]} The latest two looks. */
  #looks = [];
  #isServed = true;

  async refresh() {
    const overlay = await get("v1/brokers").catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
    this.#isServed = Boolean(overlay);
    if (!overlay) return;
    this.#looks = [...this.#looks.slice(-1), { overlay, totals: totalsOf(overlay), at: performance.now() }];
  }

  /** @param {string} total */
  #rateOf(total) {
    const [before, now] = this.#looks;
    const growth = (now?.totals.get(total) ?? 0) - (before.totals.get(total) ?? Infinity);
    return growth > 0 ? (growth * 1000) / (now.at - before.at) : 0;
  }

  /** @param {Broker} broker */
  #brokerRow({ name, up, epoch, subscriptions, trouble }) {
    return [
      h("div", {}, h("strong", {}, name), trouble && h("small", {}, trouble)),
      badge(up ? "up" : "down"),
      epoch,
      count(subscriptions),
      rate(this.#rateOf(`published ${name}`)),
      rate(this.#rateOf(`delivered ${name}`)),
      h(
        "div.actions",
        {},
        button("Remove", () => leaveOverlay(name), { "aria-label": `Remove broker ${name}` }),
      ),
    ];
  }

  /** @param {Overlay} overlay */
  #overlayView({ epoch, at_rest, brokers, logs, changes }) {
    const total = (/** @type {"published" | "delivered"} */ what) => [
      rate(sum(brokers, ({ name }) => this.#rateOf(`${what} ${name}`))),
      `${counted(
        sum(brokers, (broker) => broker[what]),
        "event",
      )} so far`,
    ];
    const [published, delivered] = [total("published"), total("delivered")];
    return [
      tiles([
        ["Epoch", count(epoch), at_rest ? "at rest" : "changing"],
        [
          "Brokers",
          count(brokers.length),
          counted(
            sum(brokers, (broker) => broker.subscriptions),
            "subscription",
          ),
        ],
        ["Published", published[0], published[1]],
        ["Delivered", delivered[0], delivered[1]],
      ]),
      h(
        "div.columns",
        {},
        panel(
          "Overlay",
          "events a second, in both directions",
          overlayDrawing(brokers, (name) => this.#rateOf(name)),
        ),
        panel(
          "Members",
          null,
          table(
            ["Broker", "State", ">Epoch", ">Subscriptions", ">Published", ">Delivered", ""],
            brokers.map((broker) => this.#brokerRow(broker)),
          ),
        ),
      ),
      h(
        "div.columns",
        {},
        panel(
          "Logs",
          null,
          table(
            ["Origin", "Owner", "Copies on", ">Events kept", ">Size"],
            logs.map((log) => [
              h("div", {}, log.origin, log.trouble && h("small", {}, `Not served: ${log.trouble}`)),
              log.owner,
              log.holders.join(", "),
              count(log.end - log.start),
              bytes(log.bytes),
            ]),
          ),
        ),
        panel(
          "Epochs",
          null,
          table(
            ["Epoch", "Change", ">Brokers after it"],
            changes
              .map((change) => [
                change.epoch,
                `${change.broker} ${change.operation === "join" ? "joined" : "left"}`,
                change.brokers,
              ])
              .reverse(),
          ),
        ),
      ),
    ];
  }

  /** @param {Cluster} cluster */
  view({ nodes }) {
    const overlay = this.#looks.at(-1)?.overlay;
    if (!this.#isServed)
      return [
        emptyState(
          "No overlay here",
          "A ",
          h("code", {}, "meander node"),
          " shows its brokers; ",
          h("code", {}, "meander run"),
          " does not.",
        ),
      ];
    if (!overlay) return [emptyState("Loading…")];
    const outside = nodes.filter(
      ({ name, state }) => state === "up" && !overlay.brokers.some((broker) => broker.name === name),
    );
    return [
      h(
        "div.heading",
        {},
        h("h1", {}, "Brokers"),
        h(
          "div.actions",
          {},
          button("Add a broker", () => joinOverlay(outside.map(({ name }) => name)), {
            disabled: outside.length === 0,
          }),
        ),
      ),
      ...(overlay.brokers.length > 0
        ? this.#overlayView(overlay)
        : [
            panel(
              "Overlay",
              null,
              emptyState(
                "No brokers yet",
                "Add one here, or with ",
                h("code", {}, "meander broker join NODE"),
              ),
            ),
          ]),
    ];
  }
}
