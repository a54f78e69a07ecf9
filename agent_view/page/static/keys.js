// The dashboard's keys. None of them decides anything: they move, or open a sheet.

import { all, one, shows } from "./dom.js";

/** @type {Record<string, number>} */
const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

/** @type {(from: HTMLElement, key: string) => HTMLElement | undefined} */
function neighbour(from, key) {
  const among = from.matches(".line") ? ".line" : ".row";
  if (key.startsWith("Arrow") && !from.matches(among)) return; // it scrolls
  const stops = all(among).filter((stop) => shows(stop) && !stop.closest("details:not([open])"));
  const place = stops.indexOf(from.matches(among) ? from : (one(".row[aria-current]") ?? from));
  return stops[place + (STEPS[key] ?? 0)];
}

/** @type {(event: KeyboardEvent, target: HTMLElement) => unknown} Returns something if it took the key. */
function whileTyping({ key, ctrlKey, metaKey }, target) {
  if (key === "Escape" && !target.closest("dialog")) target.blur();
  else if (key === "Enter" && (ctrlKey || metaKey)) target.closest("form")?.requestSubmit();
  // Enter in a one-line field would send the whole form.
  else return key === "Enter" && target.matches("input:not([type=file])");
  return true;
}

/** @type {(event: KeyboardEvent, target: HTMLElement) => unknown} */
function otherwise({ key, ctrlKey, metaKey, altKey }, target) {
  if (ctrlKey || metaKey || altKey || one("dialog[open]")) return;
  const line = target.matches(".line") && ["Enter", " "].includes(key) && target;
  const found = line || (key in STEPS ? neighbour(target, key) : all(`[data-key="${CSS.escape(key)}"]`).find(shows));
  if (key in STEPS || found?.matches("input, textarea")) found?.focus();
  else if (key === "Escape" && !found)
    one(".row[aria-current]")?.focus(); // the list is beside the task
  else found?.click();
  return found;
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement) || event.isComposing) return;
  if ((target.matches("input, textarea, select") ? whileTyping : otherwise)(event, target)) event.preventDefault();
});
