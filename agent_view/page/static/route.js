// The address says which task and which of its tabs is on show: #/ID/TAB.

import { takeToken } from "./api.js";
import { look } from "./connection.js";
import { all, announce, fixture, on, one, when } from "./dom.js";

const TABS = ["activity", "diff", "checks", "goal"];

/** @type {{task: string | null, tab: string}} */
export const route = { task: null, tab: "" };
let toFocus = "";

export function navigate() {
  const unlocked = takeToken();
  const [, task = "", tab = ""] = location.hash.split("/");
  if (task !== route.task || unlocked) {
    toFocus = task ? "main h2" : route.task ? `a[data-task="${CSS.escape(route.task)}"]` : "";
    look({ task, events: "" });
  }
  Object.assign(route, { task, tab: TABS.includes(tab) ? tab : "activity" });
  Object.assign(document.body.dataset, { view: task ? "task" : "list", tab: route.tab });
  announce("navigated");
  reflect();
}

/** Until the task that was asked for arrives, the last one is hidden, so that none of its buttons can be pressed. */
function reflect() {
  const arrived = one(".screen")?.dataset.task === route.task;
  document.body.toggleAttribute("data-opening", Boolean(route.task) && !arrived);
  const current = all(`a[data-task="${CSS.escape(route.task ?? "")}"], a[data-tab="${route.tab}"]`);
  for (const link of all("[aria-current]")) if (!current.includes(link)) link.removeAttribute("aria-current");
  for (const link of current) link.setAttribute("aria-current", "page");
  if (arrived && toFocus) {
    one(toFocus)?.focus({ preventScroll: Boolean(route.task) });
    toFocus = "";
  }
  const news = [one(".totals span")?.textContent, one(".card h3")?.textContent].filter(Boolean).join(". ");
  if (fixture("spoken").textContent !== news) fixture("spoken").textContent = news;
}

addEventListener("hashchange", navigate);
when("drawn", reflect);
// Back then leads to the list, however many tabs were looked at.
on("click", "main a[data-tab]", (link, event) => {
  event.preventDefault();
  history.replaceState(null, "", link.getAttribute("href"));
  navigate();
});
on("click", "[data-events]", (button) => look({ events: button.dataset.events ?? "" }));
on("input", "#filter", (field) => look({ filter: /** @type {HTMLInputElement} */ (field).value }));
