// node tests/browser/pictures.js FOLDER: takes the manual's pictures, of a real job that is split and loses a node.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Stage, until } from "./stage.js";

const SPELL_MS = 9_000;

const JOB = `
components:
  model:  {type: atmosphere_model, rate: 20, node: a}
  grids:  {type: spec2grid, input: model, spend_ms: 35, node: b}
  europe: {type: grid_reduce, input: grids, view: {north: 72, south: 34, west: -25, east: 45}, node: c}
  maps:   {type: discard, input: europe, node: a}
  fields: {type: aggregate, input: grids, key: species, compute: {seen: "count(*)"}, tasks: 4}
  counts: {type: file_sink, input: fields, path: counts.jsonl, node: a}
`;

async function jobPicture(stage, path) {
  await stage.submit("atmosphere", `plugins: [atmosphere]${JOB}`);
  await sleep(SPELL_MS);
  await stage.meander("split", "atmosphere/fields", "--tasks=6", "--why=more species are coming");
  await sleep(SPELL_MS);
  await stage.end(stage.nodes.c.child, "SIGKILL");
  await stage.startNode("c");
  await sleep(SPELL_MS);
  await stage.meander("migrate", "atmosphere/fields/1", "--to=c");
  const viewport = { width: 1360, height: 1186 };
  const page = await stage.visit(`${stage.nodes.b.url}/#/jobs/atmosphere`, { viewport });
  await sleep(SPELL_MS / 2);
  await page.screenshot({ path });
  await stage.meander("cancel", "atmosphere");
  await page.close();
}

async function viewerPicture(stage, path) {
  stage.start("view", "view", "--http=127.0.0.1:0");
  const url = await until("the viewer", () => stage.read("view.log").match(/Open (\S+)/)?.[1]);
  const page = await stage.visit(url, { colorScheme: "dark", viewport: { width: 1200, height: 930 } });
  await page.getByLabel("Region").selectOption("North America");
  await sleep(SPELL_MS / 2);
  await page.screenshot({ path });
}

const stage = new Stage();
try {
  await stage.open();
  await jobPicture(stage, join(process.argv[2], "dashboard.png"));
  await viewerPicture(stage, join(process.argv[2], "viewer.png"));
} finally {
  await stage.close();
}
