// Requests to the server, with the token that came in the address.

/** The server has answered, and the answer is no. Any other error means that it could not be reached. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const token = () => localStorage.getItem("token") ?? "";

/** It leaves the address, so that it is in no screenshot, bookmark or shared link. */
export function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return false;
  localStorage.setItem("token", given);
  history.replaceState(null, "", "#/");
  return true;
}

let underWay = new AbortController();

/** A request on a dead connection would wait for many minutes. */
export function giveUpRequests() {
  underWay.abort();
  underWay = new AbortController();
}

/** @type {(path: string, options?: RequestInit) => Promise<Response>} */
export async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token())}` };
  const response = await fetch(`api/${path}`, { signal: underWay.signal, ...options, headers });
  if (response.status > 500) throw new Error("A proxy could not reach the server.");
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

/** @type {(path: string) => Promise<any>} */
export const get = async (path) => (await request(path)).json();

/** @type {(error: unknown) => string} */
export const explain = (error) => (error instanceof Refusal ? error.message : "Agent View cannot be reached.");
