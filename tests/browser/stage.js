// Three real nodes on free loopback ports, and one headless Chromium.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const MEANDER = process.env.MEANDER ?? new URL("../../build/bin/meander", import.meta.url).pathname;
/** No healthy run comes near it. */
const PATIENCE_MS = 60_000;
const QUIET_BROWSER = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export const TOKEN = "the-token-of-a";

/** Polls until `look` returns something true, and returns that. */
export async function until(what, look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw new Error(`gave up waiting for ${what}`);
}

function findChromium() {
  const found =
    process.env.CHROMIUM ??
    process.env.PATH.split(delimiter)
      .map((folder) => join(folder, "chromium"))
      .find(existsSync);
  if (!found) throw new Error("there is no chromium on PATH; install it, or set CHROMIUM");
  return found;
}

/** Node a holds the store, and is the only one that asks for a token. */
export class Stage {
  folder = mkdtempSync(join(tmpdir(), "meander-browser-"));
  /** What any page threw, was refused by its security policy, or asked of another host than its own. */
  mishaps = [];
  nodes = {};
  #processes = [];

  async open() {
    writeFileSync(join(this.folder, "token"), TOKEN);
    this.browser = await chromium.launch({
      executablePath: findChromium(),
      args: QUIET_BROWSER,
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
    await this.startNode("a");
    await Promise.all(["b", "c"].map((name) => this.startNode(name)));
  }

  async close() {
    await this.browser?.close();
    await Promise.all(this.#processes.map((child) => this.end(child, "SIGKILL")));
    rmSync(this.folder, { recursive: true });
  }

  start(name, ...words) {
    const log = openSync(join(this.folder, `${name}.log`), "a");
    // The process ends with this one, however this one ends.
    const child = spawn("setpriv", ["--pdeathsig=KILL", MEANDER, ...words], {
      cwd: this.folder,
      stdio: ["ignore", log, log],
      env: { ...process.env, TMPDIR: this.folder },
    });
    this.#processes.push(child);
    return child;
  }

  async end(child, signal) {
    if (child.exitCode === null && child.signalCode === null)
      await Promise.all([once(child, "exit"), child.kill(signal)]);
  }

  read(file) {
    return existsSync(join(this.folder, file)) ? readFileSync(join(this.folder, file), "utf8") : "";
  }

  /** A node that has run before gets its addresses again. */
  async startNode(name) {
    const { listen = "127.0.0.1:0", http = "127.0.0.1:0" } = this.nodes[name] ?? {};
    rmSync(join(this.folder, `${name}.address`), { force: true });
    const child = this.start(
      name,
      "node",
      `--name=${name}`,
      `--data=${name}`,
      `--listen=${listen}`,
      `--http=${http}`,
      `--address-file=${name}.address`,
      `--files=${this.folder}`,
      "--files=/usr/share/eccodes",
      "--allow-faults",
      "--log-format=json",
      name === "a" ? "--token-file=token" : `--join=${this.nodes.a.listen}`,
    );
    const addresses = await until(`node ${name}`, () => {
      if (child.exitCode !== null) throw new Error(this.read(`${name}.log`));
      return this.read(`${name}.address`).trim();
    });
    const [links, api] = addresses.split(" ");
    this.nodes[name] = { child, listen: links, http: api, url: `http://${api}` };
    await until(`node ${name} to join`, async () => (await fetch(`http://${api}/healthz`)).ok);
  }

  /** Runs a client command, which must succeed, and returns its output. */
  async meander(...words) {
    const env = { ...process.env, MEANDER_AT: this.nodes.b.url };
    return (await promisify(execFile)(MEANDER, words, { cwd: this.folder, env })).stdout;
  }

  async submit(job, components) {
    writeFileSync(join(this.folder, `${job}.yaml`), `job: ${job}\n${components}`);
    await this.meander("submit", `${job}.yaml`);
  }

  async job(name) {
    return (await fetch(`${this.nodes.b.url}/v1/jobs/${name}`)).json();
  }

  async visit(url, options = {}) {
    const page = await this.browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.mishaps.push(error.stack));
    page.on(
      "console",
      (line) => /Content Security Policy/i.test(line.text()) && this.mishaps.push(line.text()),
    );
    page.on("request", (request) => {
      if (!options.foreign && new URL(request.url()).host !== new URL(url).host)
        this.mishaps.push(request.url());
    });
    await page.goto(url);
    return page;
  }
}

/** Keeps a picture of the page if MEANDER_SCREENSHOTS names a folder. */
export async function screenshot(page, name) {
  const folder = process.env.MEANDER_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}
