// What is typed is stored at every key, so that it outlives a reload, a sleep and the server.

import { filesOf, setFiles, showFiles } from "./attachments.js";
import { all, on, one, when } from "./dom.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

/** The stored draft that each form shows. Another tab may replace it. @type {WeakMap<Element, string | null>} */
const showing = new WeakMap();

/** @type {(form: HTMLElement) => Field[]} */
const typed = (form) => /** @type {Field[]} */ (all(":is(input, textarea, select)[name]:not([type=hidden])", form));

/** @param {Field} field @returns {field is HTMLInputElement} */
const isSwitch = (field) => field.type === "checkbox";

/** @param {Field} field */
const isAsProposed = (field) => field instanceof HTMLTextAreaElement && field.value === field.defaultValue;

const storedText = (/** @type {string} */ name) => localStorage.getItem(`draft ${name}`);

/** @type {(name: string) => {values: Record<string, string | boolean>, pending?: string} | null} */
const stored = (name) => JSON.parse(storedText(name) ?? "null");

/** What the task was waiting for when the user began to write. It is that which they are answering. */
export const begunFor = (/** @type {string} */ name) => stored(name)?.pending;

/** @type {(form: HTMLElement, afresh?: boolean) => void} `afresh` takes it as written for how things stand now. */
export function keepDraft(form, afresh = false) {
  const name = form.dataset.name ?? "";
  const edited = typed(form).filter((field) => !isAsProposed(field));
  const values = Object.fromEntries(edited.map((it) => [it.name, isSwitch(it) ? it.checked : it.value]));
  const now = /** @type {HTMLInputElement | null} */ (form.querySelector("[name=pending]"))?.value;
  const pending = afresh ? now : (begunFor(name) ?? now);
  const begun = Object.values(values).some(Boolean) || one(".attachments li", form);
  if (begun) localStorage.setItem(`draft ${name}`, JSON.stringify({ values, pending }));
  else localStorage.removeItem(`draft ${name}`);
  showing.set(form, storedText(name));
}

/** @param {string} name */
export async function clearDraft(name) {
  localStorage.removeItem(`draft ${name}`);
  for (const form of document.forms) if (form.dataset.name === name) form.reset();
  if ((await filesOf(name)).length) await setFiles(name, []);
}

function showDrafts() {
  for (const form of [...document.forms].filter((each) => "draft" in each.dataset)) {
    const name = form.dataset.name ?? "";
    if (showing.get(form) === storedText(name)) continue;
    showing.set(form, storedText(name));
    form.reset();
    const values = stored(name)?.values ?? {};
    for (const field of typed(form).filter((each) => each.name in values)) {
      const usual = isSwitch(field) ? field.checked : field.value;
      if (isSwitch(field)) field.checked = Boolean(values[field.name]);
      else field.value = String(values[field.name]);
      // An option that was chosen earlier must not act unseen.
      if (values[field.name] !== usual) field.closest("details")?.setAttribute("open", "");
    }
    showFiles(form);
  }
}

on("input", "form[data-draft]", (form) => keepDraft(form));
when("drawn", showDrafts);
addEventListener("storage", showDrafts);
