// The cases run in order, on one cluster.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Stage, TOKEN, screenshot, until } from "./stage.js";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

const SUMS = `
components:
  numbers: {type: generate, rate: 20, node: a, fields: {k: "n % 10", v: n, "<i>name</i>": "'${MARKUP}'"}}
  sums:    {type: aggregate, input: numbers, key: k, compute: {total: "sum(v)"}, tasks: 2, node: [a, b]}
  out:     {type: file_sink, input: sums, path: sums.jsonl, node: a}
`;

const SYSTEMS = `
plugins: [flood]
components:
  systems: {type: file_source, path: systems.jsonl, rate: 5}
  solve:   {type: tridiagonal, input: systems, operation: farm, tasks: 2}
  out:     {type: discard, input: solve}
`;

const ATMOSPHERE = `
plugins: [atmosphere]
components:
  model:
    {type: atmosphere_model, initial: /usr/share/eccodes/samples/sh_pl_grib2.tmpl, rate: 3, menu: true, node: a,
     view: {species: o3, levels: 20}}
  grids:  {type: spec2grid, input: model, node: b}
  viewer: {type: grid_reduce, input: grids, steer: [grids], node: c}
  end:    {type: discard, input: viewer, node: c}
`;

const stage = new Stage();
let page;
let hasFailed = false;

before(async () => {
  await stage.open();
  page = await stage.visit(stage.nodes.a.url);
});
after(() => stage.close());

/** Each case goes on from the last, so after a failure the others would only wait in vain. */
function scene(name, play) {
  test(name, async () => {
    assert(!hasFailed, "an earlier case failed");
    try {
      await play();
      assert.deepEqual(stage.mishaps, []);
    } catch (error) {
      hasFailed = true;
      console.log(
        new Set(stage.mishaps),
        (await page.locator("body").innerText()).replace(/\s+/g, " "),
        ...["a", "b", "c"].map((node) => stage.read(`${node}.log`)),
      );
      throw error;
    }
  });
}

const go = (hash) => page.goto(`${stage.nodes.a.url}/#/${hash}`);
const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
const dialog = () => page.getByRole("dialog");
const tile = (on, label) => on.locator(".tiles > div", { hasText: label }).locator(".value");
const taskOn = (node, task) => page.locator(`[data-node="${node}"] [data-task="${task}"]`);
const componentOf = async (job, name) => (await stage.job(job)).components.find((each) => each.name === name);

scene("asks for the token, refuses a wrong one, and shows an empty cluster", async () => {
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("the token is wrong").waitFor();
  await screenshot(page, "token");
  await page.getByLabel("Token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await page.getByText("No jobs yet").waitFor();
  assert.equal(await tile(page, "Nodes").textContent(), "3 of 3");
  await screenshot(page, "empty");
});

scene("migrates a task by keyboard alone", async () => {
  await stage.submit("sums", SUMS);
  await page.getByRole("link", { name: "sums" }).focus();
  await page.keyboard.press("Enter");
  await taskOn("b", "sums/1").waitFor();
  const migrate = page.getByRole("button", { name: "Migrate" });
  await until("the tab key to reach Migrate", async () => {
    await page.keyboard.press("Tab");
    return migrate.evaluate((element) => element === document.activeElement);
  });
  for (const key of ["Enter", "ArrowDown", "Tab", "c", "Tab", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.insertText(MARKUP);
  await screenshot(page, "migrate");
  await page.keyboard.press("Enter");
  await taskOn("c", "sums/1").waitFor();
  assert.deepEqual(
    (await componentOf("sums", "sums")).tasks.map((task) => task.node),
    ["a", "c"],
  );
  await page.getByRole("region", { name: "History" }).getByText("committed", { exact: true }).waitFor();
});

scene("shows markup in records, field names and reasons as text", async () => {
  await page.getByRole("region", { name: "History" }).getByText(MARKUP).waitFor();
  await page.locator("[data-component=numbers]").click();
  await press("Tap");
  const tap = page.getByRole("region", { name: "Tap of numbers" });
  await tap.getByRole("cell", { name: MARKUP }).first().waitFor();
  await tap.getByRole("columnheader", { name: "<i>name</i>" }).waitFor();
  assert.equal(await page.locator("main :is(img, i), td b").count(), 0);
  await screenshot(page, "tap");
  await press("Close", tap);
});

scene("shows why an action is refused, and takes it once it is mended", async () => {
  await press("Set");
  await dialog().getByLabel("Option").fill("rtae");
  await dialog().getByLabel("Value").fill("30");
  await press("Set", dialog());
  assert.match(await dialog().getByRole("alert").textContent(), /rtae.*did you mean 'rate'/);
  await screenshot(page, "refused");
  await dialog().getByLabel("Option").fill("rate");
  await press("Set", dialog());
  await dialog().waitFor({ state: "detached" });
  assert.equal((await stage.job("sums")).history.at(-1).outcome, "committed");
});

scene("splits and merges", async () => {
  await page.locator("[data-component=sums]").click();
  for (const [verb, tasks] of [
    ["Split", 4],
    ["Merge", 3],
  ]) {
    await press(verb);
    await dialog().getByLabel("New total").fill(String(tasks));
    await press(verb, dialog());
    await dialog().waitFor({ state: "detached" });
    await until(`${tasks} tasks`, async () => (await page.locator("[data-task^='sums/']").count()) === tasks);
  }
});

scene("watches a kill and its recovery", async () => {
  await stage.meander("migrate", "sums/sums/1", "--to=c");
  const ofVictim = await stage.visit(stage.nodes.c.url);
  await ofVictim.getByRole("link", { name: "sums" }).waitFor();
  await go("");
  await press("Inject a fault into c");
  await dialog().getByLabel("Fault").selectOption("kill");
  await press("Inject", dialog());
  await page.getByRole("link", { name: "sums" }).click();

  await page.locator("[data-node=c].down").waitFor();
  await page.locator("[data-node]:not(.down) [data-task='sums/1'].restarted").waitFor();
  await page.locator(".incidents .fault").first().waitFor({ state: "attached" });
  const written = stage.read("sums.jsonl").length;
  await until("more output", () => stage.read("sums.jsonl").length > written);
  await screenshot(page, "recovered");
  await ofVictim.getByRole("alert").getByText("Disconnected").waitFor();
  await screenshot(ofVictim, "disconnected");

  await stage.startNode("c");
  await page.locator("[data-node=c].up").waitFor();
  await ofVictim.getByText("Live").waitFor();
  await ofVictim.close();
  const logged = stage
    .read("a.log")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert(logged.some(({ node, job, event }) => node === "a" && job === "sums" && event === "task_restarted"));
});

scene("drains a node, and undrains it", async () => {
  await go("");
  await press("Drain b");
  await press("Drain", dialog());
  await until("b to be empty", async () =>
    (await componentOf("sums", "sums")).tasks.every(({ node }) => node !== "b"),
  );
  await screenshot(page, "cluster");
  await press("Undrain b");
  await press("Undrain", dialog());
  await page.getByRole("button", { name: "Drain b", exact: true }).waitFor();
});

scene("serves metrics that promtool accepts, and top", async () => {
  const metrics = await (await fetch(`${stage.nodes.b.url}/metrics`)).text();
  execFileSync("promtool", ["check", "metrics"], { input: metrics });
  assert.match(
    metrics,
    /^meander_task_records_out_total\{meander_job="sums",component="numbers",.*\} [1-9]\d*$/m,
  );
  assert.equal((await fetch(`${stage.nodes.a.url}/metrics`)).status, 401);
  assert.match(await stage.meander("top"), /^sums\/numbers +generate +1 /m);
});

scene("a page from another origin can neither read nor steer", async () => {
  const elsewhere = createServer((_, reply) => reply.end("<!doctype html>")).listen(0, "127.0.0.1");
  await once(elsewhere, "listening");
  const stranger = await stage.visit(`http://127.0.0.1:${elsewhere.address().port}`, { foreign: true });
  elsewhere.close().closeAllConnections();
  const answers = [];
  stranger.on("response", (response) => answers.push(`${response.request().method()} ${response.status()}`));
  // Node b asks for no token, so only the origin stands in the way.
  const outcomes = await stranger.evaluate(async (node) => {
    const attempt = (path, request) =>
      fetch(node + path, request).then(
        (reply) => reply.type,
        () => "blocked",
      );
    const write = { method: "POST", body: "{}", headers: { "Content-Type": "application/json" } };
    return [
      await attempt("/v1/status"),
      await attempt("/v1/jobs/sums/cancel", write),
      await attempt("/v1/jobs/sums/cancel", { ...write, mode: "no-cors" }),
    ];
  }, stage.nodes.b.url);
  assert.deepEqual(outcomes, ["blocked", "blocked", "opaque"]);
  await until("the refusal", () => answers.includes("POST 403"));
  assert.equal((await stage.job("sums")).state, "running");
  await stranger.close();
});

scene("switches a component's operation", async () => {
  await stage.meander("cancel", "sums");
  writeFileSync(
    join(stage.folder, "systems.jsonl"),
    '{"lower":[0,1],"diagonal":[4,4],"upper":[1,0],"rhs":[5,5]}\n'.repeat(2000),
  );
  await stage.submit("systems", SYSTEMS);
  await go("jobs/systems");
  await press("Switch");
  await press("Switch", dialog());
  await page.locator("[data-component=solve]").getByText("data_parallel").waitFor();
  await page.getByRole("region", { name: "History" }).getByText("predicted").waitFor();
  await screenshot(page, "switched");
  await press("Stop");
  await press("Stop", dialog());
  await page.locator(".heading").getByText("stopped").waitFor();
  assert.equal(await page.locator(".edge").count(), 2);
});

scene("builds the broker overlay, and shows its epoch and traffic", async () => {
  await go("brokers");
  await page.getByText("No brokers yet").waitFor();
  for (const [index, node] of ["a", "b"].entries()) {
    await press("Add a broker");
    await dialog().getByLabel("Node").selectOption(node);
    await press("Add", dialog());
    await until(`broker ${node}`, async () => (await page.locator(".broker").count()) === index + 1);
  }
  await stage.meander("broker", "join", "c");
  const subscriber = stage.start("subscriber", "subscribe", "n >= 0", `--at=${stage.nodes.c.url}`);
  await until("the subscription", () => stage.read("subscriber.log").includes("subscribed"));
  const event = { method: "POST", body: '{"n": 1}', headers: { "Content-Type": "application/json" } };
  await until("traffic on a link", async () => {
    assert((await fetch(`${stage.nodes.b.url}/v1/events`, event)).ok);
    return page.locator(".overlay .traffic").count();
  });
  await screenshot(page, "brokers");
  assert.equal(await tile(page, "Epoch").textContent(), "3");
  await stage.end(subscriber, "SIGINT");
});

scene("removes brokers, and the last one only by force", async () => {
  const brokers = () => page.locator(".broker").count();
  for (const [index, node] of ["c", "b"].entries()) {
    await press(`Remove broker ${node}`);
    await press("Remove", dialog());
    await dialog().waitFor({ state: "detached" });
    await until(`broker ${node} to go`, async () => (await brokers()) === 2 - index);
  }
  await press("Remove broker a");
  await press("Remove", dialog());
  await dialog().getByRole("alert").getByText("is the last broker").waitFor();
  assert.equal(await brokers(), 1);

  await dialog().getByLabel("If no other broker can take over").selectOption("yes");
  await press("Remove", dialog());
  await page.getByText("No brokers yet").waitFor();
});

scene("lists the types, and says so of a job that does not exist", async () => {
  await go("types");
  await page.getByRole("region", { name: "filter" }).getByText("where").waitFor();
  await screenshot(page, "types");
  await go("jobs/nonesuch");
  await page.getByText("There is no job “nonesuch”").waitFor();
});

scene("keeps a job of 100 tasks readable", async () => {
  const sum = (input, tasks) =>
    `{type: aggregate, input: ${input}, key: k, compute: {v: "sum(v)"}, tasks: ${tasks}}`;
  await stage.submit(
    "wide",
    `
checkpoint_interval: 30s
components:
  numbers: {type: generate, rate: 1, fields: {k: "n % 1000", v: n}}
  by_gauge: ${sum("numbers", 48)}
  by_river: ${sum("by_gauge", 24)}
  by_basin: ${sum("by_gauge", 18)}
  constructor: ${sum("[by_river, by_basin]", 8)}
  out: {type: discard, input: constructor}`,
  );
  await go("jobs/wide");
  await until("100 tasks", async () => (await page.locator("[data-task]").count()) === 100);
  const boxes = await page
    .locator("[data-task], .card")
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
  const overlap = (a, b) =>
    a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const { width, height } = page.viewportSize();
  const top = Math.min(...boxes.map((box) => box.top));
  for (const box of boxes) {
    assert(
      box.width >= 24 && box.right <= width && box.bottom - top <= height,
      `not on one screen: ${JSON.stringify(box)}`,
    );
    assert(!boxes.some((other) => overlap(box, other)), `covered: ${JSON.stringify(box)}`);
  }
  await screenshot(page, "hundred-tasks");
  await stage.meander("cancel", "wide");
});

scene("zooming the viewer steers upstream, and a second viewer has a branch while it stays", async () => {
  await stage.submit("sky", ATMOSPHERE);
  await go("jobs/sky");
  await page.getByRole("link", { name: "Open the viewer" }).click();
  const valuesOn = async (on) => Number((await tile(on, "Values in view").textContent()).replaceAll(",", ""));
  assert.equal(await valuesOn(page), 64 * 32);
  await page.getByRole("application").press("+");
  await page.getByRole("application").press("+");
  await until("a sixteenth of the map, and its margin", async () => (await valuesOn(page)) < (64 * 32) / 8);
  await until("the control event", async () =>
    (await stage.job("sky")).history.some(
      ({ who, what, outcome }) =>
        who === "component viewer" && what.includes("grids") && outcome === "committed",
    ),
  );
  assert.match(await tile(page, "Bytes saved").textContent(), /MB$/);

  const second = await stage.visit(page.url());
  await second.getByLabel("Token").fill(TOKEN);
  await second.keyboard.press("Enter");
  await second.getByLabel("Species").selectOption("co");
  await second.getByRole("region", { name: "co at level 20" }).waitFor();
  await until("the whole map", async () => (await valuesOn(second)) === 64 * 32);
  assert.equal((await componentOf("sky", "viewer2")).type, "grid_reduce");
  const sent = await tile(page, "Bytes sent").textContent();
  await until(
    "the first viewer's next field",
    async () => (await tile(page, "Bytes sent").textContent()) !== sent,
  );
  assert.equal(await page.getByRole("region", { name: "o3 at level 20" }).count(), 1);
  assert((await valuesOn(page)) < (64 * 32) / 8);
  await second.close();
  await until("the branch to go", async () => (await stage.job("sky")).components.length === 4);
  await go("");
  await stage.meander("cancel", "sky");
});

scene("one command starts the viewer on real data, and leaves nothing behind", async () => {
  const view = stage.start("view", "view", "--http=127.0.0.1:0");
  const viewer = await stage.visit(
    await until("its address", () => stage.read("view.log").match(/Open (\S+)/)?.[1]),
  );
  assert.equal(await tile(viewer, "Values in view").textContent(), "18,432");
  await screenshot(viewer, "viewer");
  await viewer.close();
  await stage.end(view, "SIGINT");
  assert.equal(view.exitCode, 0, stage.read("view.log"));
  assert.deepEqual(
    readdirSync(stage.folder).filter((name) => name.startsWith("meander-view")),
    [],
  );
});
