// Tells how an action went. A refusal stays until it is dismissed.

import { draw, fixture, h, on, one } from "./dom.js";

const SHOWN = 10_000;
const MOST = 3;

/** @type {(text: string, refused?: boolean, offer?: import("./dom.js").Tree | null) => void} */
export function toast(text, refused = false, offer = null) {
  const toasts = fixture("toasts");
  const shown = document.createElement("div");
  shown.className = refused ? "toast refused" : "toast";
  const dismiss = h("button", { class: "icon", type: "button", "aria-label": "Dismiss" }, "✕");
  toasts.append(shown);
  draw(shown, [h("p", {}, text), offer ?? "", dismiss]);
  for (const other of toasts.children) if (other !== shown && other.textContent === shown.textContent) other.remove();
  if (toasts.children.length > MOST) toasts.firstElementChild?.remove();
  if (!refused) setTimeout(() => shown.matches(":hover, :focus-within") || shown.remove(), SHOWN);
}

/** A toast would lie behind an open sheet, so a form in one has the refusal above its buttons.
 * @type {(form: HTMLElement | undefined, text: string) => void} */
export function complain(form, text) {
  const sheet = form?.closest("dialog[open]");
  if (!sheet) return toast(text, true);
  one(".complaint", sheet)?.remove();
  const shown = Object.assign(document.createElement("p"), {
    className: "complaint",
    role: "alert",
    textContent: text,
  });
  (one(".buttons", sheet) ?? form)?.prepend(shown);
}

on("click", ".toast .icon", (button) => button.parentElement?.remove());
