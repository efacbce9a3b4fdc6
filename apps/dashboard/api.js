// Calls to the node that served the page, as docs/reference/http.md describes them.

const TOKEN_KEY = "meander-token";
const PATIENCE_MS = { GET: 5_000, POST: 30_000 };

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the node did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/** Kept for as long as the tab is open. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} secret */
  set: (secret) => sessionStorage.setItem(TOKEN_KEY, secret),
};

/** @param {...(string | number)} segments */
export const route = (...segments) => `v1/${segments.map(encodeURIComponent).join("/")}`;

/**
 * @param {string} path
 * @param {unknown} body Makes it a POST.
 * @param {AbortSignal} signal
 */
async function call(path, body, signal) {
  /** @type {Record<string, string>} */
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const request = {
    method: body ? "POST" : "GET",
    headers,
    body: body ? JSON.stringify(body) : null,
    signal,
  };
  const response = await fetch(path, request).catch(() => {
    throw new ApiError(0, `${location.host} does not answer`);
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new ApiError(response.status, refusal?.error?.message ?? response.statusText);
}

/** @param {string} path */
export const get = async (path) => (await call(path, null, AbortSignal.timeout(PATIENCE_MS.GET))).json();

/** @param {string} path */
export const post = async (path, body = {}) =>
  (await call(path, body, AbortSignal.timeout(PATIENCE_MS.POST))).json();

/**
 * Yields a reply's lines, in the batches in which they arrive, without the empty ones that keep it alive.
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} signal
 */
export async function* streamLines(path, body, signal) {
  const reader = (await call(path, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  try {
    while (reader) {
      const { done, value } = await reader.read().catch(() => {
        throw new ApiError(0, `the connection to ${location.host} broke`);
      });
      if (done) return;
      const lines = (unfinished + value).split("\n");
      unfinished = lines.pop() ?? "";
      yield lines.filter(Boolean);
    }
  } finally {
    // A caller that stops early must not keep the connection, and with it a tap or a viewer's seat.
    reader?.cancel().catch(() => {});
  }
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
