// The one dialog. On a phone it rises from the bottom, in reach of a thumb.

import { explain } from "./api.js";
import { draw, fixture, on, one, when } from "./dom.js";
import { getPart } from "./loading.js";
import { toast } from "./toasts.js";

const sheet = /** @type {HTMLDialogElement} */ (fixture("sheet"));
let turn = 0;

/** @param {string} address */
export async function openSheet(address) {
  const mine = ++turn;
  document.body.dataset.busy = "";
  try {
    const trees = await getPart(address);
    if (mine !== turn) return;
    sheet.close();
    sheet.replaceChildren();
    draw(sheet, trees);
    sheet.showModal();
  } catch (error) {
    toast(explain(error), true);
  } finally {
    delete document.body.dataset.busy;
  }
}

export function closeSheet() {
  turn++;
  sheet.close();
}

on("click", "[data-sheet]", (button) => openSheet(button.dataset.sheet ?? ""));
on("click", "[data-close]", closeSheet);
sheet.addEventListener("pointerdown", (event) => event.target === sheet && closeSheet());
when("navigated", closeSheet);
when("drawn", () => {
  const warning = one("[data-standing]", sheet);
  warning?.classList.toggle("shown", warning.dataset.standing !== one("main")?.dataset.standing);
});
