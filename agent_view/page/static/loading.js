// Fills each element that has `data-load` when it comes into sight, and again when its address changes.

import { explain, get, Refusal } from "./api.js";
import { all, draw, h, one, when } from "./dom.js";
import { toast } from "./toasts.js";

/** The address that each was filled from, or is about to be. @type {WeakMap<Element, string>} */
const filled = new WeakMap();
/** @type {WeakMap<Element, object>} */
const latest = new WeakMap();
/** @type {Set<HTMLElement>} */
const awaited = new Set();

const sight = new IntersectionObserver(
  (entries) => {
    for (const { isIntersecting, target } of entries) if (isIntersecting) load(/** @type {HTMLElement} */ (target));
  },
  { scrollMargin: "400px" },
);

/** The tree whose diff the user has before them, if any. */
export const readTree = () => one("[data-read]")?.dataset.read ?? "";

/** Where the tree is remembered once the user has left the task, since a merge is held to it. */
const bookmark = () => `read ${one(".screen")?.dataset.task}`;

/** @type {(address: string) => Promise<import("./dom.js").Tree[]>} */
export const getPart = (address) =>
  get(`${address}&read=${readTree()}&last_read=${readTree() || (localStorage.getItem(bookmark()) ?? "")}`);

/** What is in sight is fetched again now, and the rest when it comes into sight. */
export function reload(selector = ".diff [data-load]") {
  for (const element of all(selector)) filled.delete(element);
  watch();
}

function watch() {
  for (const element of awaited) if (!element.isConnected) forget(element);
  for (const element of all("[data-load]")) {
    if (filled.get(element) === element.dataset.load) continue;
    filled.set(element, element.dataset.load ?? "");
    element.style.setProperty("--lines", element.dataset.lines ?? "");
    awaited.add(element);
    sight.observe(element);
  }
}

/** @param {HTMLElement} element */
function forget(element) {
  awaited.delete(element);
  sight.unobserve(element);
}

/** @param {HTMLElement} element */
async function load(element) {
  forget(element);
  const turn = {};
  latest.set(element, turn);
  try {
    const trees = await getPart(element.dataset.load ?? "");
    if (latest.get(element) !== turn) return;
    element.dataset.loaded = "yes";
    draw(element, trees);
    if (element.isConnected && one("[data-read]", element)) localStorage.setItem(bookmark(), readTree());
  } catch (error) {
    if (latest.get(element) !== turn) return;
    const hadSome = element.dataset.loaded === "yes";
    element.dataset.loaded = error instanceof Refusal && error.status !== 401 ? "refused" : "unreached";
    if (!hadSome) draw(element, [h("p", { class: "note" }, explain(error))]);
    else if (element.dataset.loaded === "refused") toast(explain(error), true);
  }
}

when("drawn", watch);
when("connected", () => {
  const unreached = '[data-loaded="unreached"]';
  if (one(unreached)) reload(unreached);
});
