// Keeps the screen live, and says when it is not. Every new connection starts from how things stand now.

import { get, giveUpRequests, Refusal, request } from "./api.js";
import { announce, draw, fixture, h } from "./dom.js";
import { keepingPlace } from "./scrolling.js";

const SILENCE = 12_000; // the server speaks every five seconds
const GRACE = 1000;
const FIRST_RETRY = 500;
const LAST_RETRY = 5_000;
const BACKGROUND_POLL = 15_000;

/** @type {Record<string, string>} */
let sight = {};
let frame = "";
let heardAt = 0;
let retry = FIRST_RETRY;
let timer = 0;
let current = new AbortController();

export const offline = () => "offline" in document.body.dataset;

/** @param {Record<string, string>} changes to the server's `Sight` */
export function look(changes) {
  sight = { ...sight, ...changes };
  connect();
}

function connect() {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  (document.hidden ? poll : stream)(signal).catch((error) => signal.aborted || lose(error));
}

/** @type {(milliseconds: number, act: () => void) => void} */
function after(milliseconds, act) {
  clearTimeout(timer);
  timer = setTimeout(act, milliseconds);
}

/** A browser has few connections to give, so a tab in the background only keeps its title right. */
async function poll() {
  after(BACKGROUND_POLL, connect);
  document.title = await get("title");
}

/** @param {AbortSignal} signal */
async function stream(signal) {
  // Going to another task does not begin the silence anew.
  after(heardAt && !offline() ? Math.max(heardAt + SILENCE - Date.now(), GRACE) : SILENCE, lose);
  const query = Object.entries({ ...sight, has: frame }).filter(([, value]) => value);
  const response = await request(`screen?${new URLSearchParams(query)}`, { signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader?.read(); read?.value && !signal.aborted; read = await reader?.read()) {
    after(SILENCE, lose);
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) hear(line);
  }
  throw new Error("The stream has ended.");
}

/** @param {string} line */
function hear(line) {
  heardAt = Date.now();
  if (!line) return;
  const { name, screen } = JSON.parse(line);
  frame = ""; // should the drawing fail, the next frame is a whole one
  keepingPlace(() => draw(fixture("app"), [screen]));
  frame = name;
  retry = FIRST_RETRY;
  document.title = fixture("app").firstElementChild?.getAttribute("data-title") ?? "";
  delete document.body.dataset.offline;
  fixture("connection").replaceChildren();
  announce("connected");
}

/** @param {unknown} [error] */
function lose(error) {
  current.abort();
  giveUpRequests();
  const locked = error instanceof Refusal && error.status === 401;
  const time = new Date(heardAt).toLocaleTimeString([], { timeStyle: "short" });
  const [state, advice] = locked
    ? ["Locked.", "Scan the QR code or open the whole address that Agent View shows. It is new at each start."]
    : [
        "Offline.",
        error instanceof Refusal ? error.message : `${heardAt ? `Last heard at ${time}. ` : ""}Trying again…`,
      ];
  document.body.dataset.offline = "";
  document.title = `${state.slice(0, -1)} · Agent View`;
  draw(fixture("connection"), [h("p", {}, h("b", {}, state), " ", advice)]);
  after(locked ? LAST_RETRY : retry, connect);
  retry = Math.min(retry * 2, LAST_RETRY);
}

document.addEventListener("visibilitychange", () => {
  // After a long sleep, what is on the screen must not pass for the present.
  if (!document.hidden && heardAt && Date.now() - heardAt > SILENCE) lose();
  connect();
});
addEventListener("online", connect);
addEventListener("offline", connect); // which fails at once, unless the server is on this device
