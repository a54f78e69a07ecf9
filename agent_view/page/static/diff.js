// A diff stays as it was opened, and says when the task's files have moved on.

import { all, on, one, when } from "./dom.js";
import { readTree, reload } from "./loading.js";
import { route } from "./route.js";
import { openSheet } from "./sheet.js";

let tab = "";

const outdated = () => Boolean(readTree()) && readTree() !== one("[data-tree]")?.dataset.tree;

function showLatest() {
  // From the top, since what has changed may lie above.
  if (outdated()) one(".pane.diff > .lazy")?.replaceChildren();
  reload();
}

when("drawn", () => one("[data-tree]")?.classList.toggle("shown", outdated()));
when("navigated", () => {
  if (route.tab === "diff" && tab !== "diff") showLatest();
  tab = route.tab;
});
on("click", "[data-latest]", () => {
  one(".pane.diff > .lazy")?.replaceChildren();
  reload();
});
on("click", "[data-fold]", () => {
  const files = all("details.file");
  const folding = files.some((file) => file.hasAttribute("open"));
  for (const file of files) file.toggleAttribute("open", !folding);
});
on("click", "[data-line]", (line) => {
  if (getSelection()?.toString()) return; // the user is selecting text
  openSheet(`${line.parentElement?.dataset.comments}&at=${line.dataset.line}`);
});
