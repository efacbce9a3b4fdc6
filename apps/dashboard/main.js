// Polls the node, and shows the page that the address names.

import { ApiError, reasonOf, token } from "./api.js";
import { BrokersPage } from "./brokers_page.js";
import { ClusterWatch } from "./cluster.js";
import { h, patch } from "./dom.js";
import { clock } from "./format.js";
import { JobPage } from "./job_page.js";
import { OverviewPage } from "./overview_page.js";
import { banner, emptyState } from "./parts.js";
import { TypesPage } from "./types_page.js";
import { ViewerPage } from "./viewer_page.js";

/** @import { Cluster, Page } from "./shapes.js" */

const POLL_MS = 1_000;
const SECTIONS = { "#/": "Cluster", "#/brokers": "Brokers", "#/types": "Types" };

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
const watch = new ClusterWatch();
/** @type {{cluster?: Cluster, seenAt?: number, trouble?: unknown}} */
let known = {};
/** @type {Page} */
let page = pageAt(location.hash);
let polling = false;

/**
 * @param {string} hash
 * @returns {Page}
 */
function pageAt(hash) {
  const [, section, job, part] = hash.split("/");
  if (section === "jobs" && job)
    return part === "viewer" ? new ViewerPage(job, redraw) : new JobPage(job, redraw);
  if (section === "brokers") return new BrokersPage();
  return section === "types" ? new TypesPage() : new OverviewPage();
}

const troubleStatus = () => (known.trouble instanceof ApiError ? known.trouble.status : undefined);

async function poll() {
  if (polling) return;
  polling = true;
  try {
    const [cluster] = await Promise.all([watch.look(), page.refresh?.()]);
    known = { cluster, seenAt: Date.now() };
  } catch (trouble) {
    known = { ...known, trouble };
  }
  polling = false;
  redraw();
}

function tokenForm() {
  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    token.set(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")).trim());
    poll();
  }
  return h(
    "form.panel.sign-in",
    { onsubmit: submit },
    h("h1", {}, "This node asks for its token"),
    h(
      "p.muted",
      {},
      "It is the file ",
      h("code", {}, "token"),
      " that ",
      h("code", {}, "meander certs"),
      " made. This tab keeps it until it is closed.",
    ),
    h(
      "div.field",
      {},
      h("label", { for: "token" }, "Token"),
      h("input", {
        id: "token",
        name: "token",
        type: "password",
        required: true,
        pattern: "\\s*[!-~]+\\s*",
        autofocus: true,
      }),
    ),
    token.get() && h("p.refusal", { role: "alert" }, reasonOf(known.trouble)),
    h("footer", {}, h("button.button.primary", {}, "Open the dashboard")),
  );
}

function connection() {
  if (!known.trouble) return known.cluster ? ["good", "Live"] : ["", "Connecting"];
  if (troubleStatus() === 401) return ["warn", "Locked"];
  return troubleStatus() === 503
    ? ["warn", "No controller"]
    : ["bad", troubleStatus() === 0 ? "Disconnected" : "Error"];
}

function topBar() {
  const [tone, state] = connection();
  const current = location.hash in SECTIONS ? location.hash : "#/";
  return h(
    "header.top",
    {},
    h("a.brand", { href: "#/" }, h("img", { src: "dashboard/icon.svg", alt: "" }), "Meander"),
    h(
      "nav",
      {},
      Object.entries(SECTIONS).map(([href, label]) =>
        h("a", { href, "aria-current": href === current && "page" }, label),
      ),
    ),
    h("span.muted.host", {}, location.host),
    h("span.badge.connection", { class: tone }, state),
  );
}

function content() {
  const { cluster, seenAt, trouble } = known;
  if (troubleStatus() === 401) return [tokenForm()];
  const age = seenAt ? ` What you see is from ${clock(seenAt)}.` : "";
  return [
    trouble
      ? banner("bad", connection()[1], `${reasonOf(trouble)}. Trying again every second.${age}`)
      : cluster?.measured === false &&
        banner("warn", "No measurements", "Rates and backlogs show as 0 until the node sends them again."),
    cluster
      ? h("div.page", { class: Boolean(trouble) && "stale" }, page.view(cluster))
      : emptyState(trouble ? "Nothing to show yet" : "Loading…"),
  ];
}

function redraw() {
  document.title = `${page.title} · Meander`;
  patch(root, [topBar(), h("main", {}, content())]);
  page.drawn?.();
}

addEventListener("hashchange", () => {
  page.close?.();
  page = pageAt(location.hash);
  redraw();
  poll();
});
addEventListener("resize", redraw);
// A tab that nobody looks at asks for nothing.
setInterval(() => document.hidden || troubleStatus() === 401 || poll(), POLL_MS);
redraw();
poll();
