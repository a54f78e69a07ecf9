// Sends what a form asks for, once. If the answer is lost, the server is asked how it went; it is never sent again.

import { Refusal, request, token } from "./api.js";
import { encodedFiles } from "./attachments.js";
import { offline } from "./connection.js";
import { all, on, one, when } from "./dom.js";
import { begunFor, clearDraft, keepDraft } from "./drafts.js";
import { reload } from "./loading.js";
import { closeSheet } from "./sheet.js";
import { complain, toast } from "./toasts.js";

/**
 * @typedef {{key: string, token: string}} Sent
 * @typedef {import("./dom.js").Tree | null} Offer
 * @typedef {{text: string, refused: boolean, outdated?: boolean, offer?: Offer, go?: string | null}} Receipt
 */

const STORED = "sent ";
const PAUSE = 1000;
const DOUBLE_TAP = 500;
const UNKNOWN =
  "Agent View was started again, so it cannot tell whether your last action arrived. Look before you repeat it.";

/** The names of the forms that await an answer. @type {Set<string>} */
const busy = new Set();
/** Those that have just had theirs, which can come between the two halves of a double tap. @type {Set<string>} */
const answered = new Set();

/** @type {(name: string) => HTMLFormElement | undefined} */
const formNamed = (name) => [...document.forms].findLast((form) => form.dataset.name === name);

/** @type {(form: HTMLFormElement, submitter: HTMLElement | null) => Promise<void>} */
async function send(form, submitter) {
  const name = form.dataset.name ?? "";
  if (busy.has(name) || answered.has(name)) return;
  if (offline()) return complain(form, "You are offline, so nothing was sent. What you have written is kept.");
  /** @type {Record<string, unknown>} */
  const body = Object.fromEntries(new FormData(form, submitter));
  if (begunFor(name)) body.pending = begunFor(name);
  const key = [...crypto.getRandomValues(new Uint32Array(4))].join("-");
  const sent = { key, token: token() };
  localStorage.setItem(STORED + name, JSON.stringify(sent));
  if (form.matches("dialog :is(.slow, .deed)")) closeSheet();
  form.closest(".toast")?.remove();
  await seeThrough(name, sent, async () => {
    if (one("[type=file]", form)) body.files = await encodedFiles(name);
    return request(`actions/${key}`, { method: "PUT", body: JSON.stringify(body) });
  });
}

/** @type {(name: string, sent: Sent, first?: () => Promise<Response>) => Promise<void>} */
async function seeThrough(name, sent, first) {
  const ask = () => request(`actions/${sent.key}`, { method: "POST" });
  busy.add(name);
  showBusy();
  let receipt = first ? await receiptOf(first) : null;
  while (!receipt) {
    receipt = sent.token === token() ? await receiptOf(ask) : { text: UNKNOWN, refused: true };
    if (!receipt) await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
  const cleared = receipt.refused ? null : clearDraft(name);
  localStorage.removeItem(STORED + name);
  await cleared?.catch(() => {}); // without a store there were no files in it
  busy.delete(name);
  answered.add(name);
  setTimeout(() => answered.delete(name) && showBusy(), DOUBLE_TAP);
  showBusy();
  report(name, receipt);
}

/** Null while it is under way, or the server is out of reach. @type {(ask: () => Promise<Response>) => Promise<Receipt | null>} */
async function receiptOf(ask) {
  try {
    return await (await ask()).json();
  } catch (error) {
    return error instanceof Refusal && error.status !== 401 ? { text: error.message, refused: true } : null;
  }
}

/** @type {(name: string, receipt: Receipt) => void} */
function report(name, { text, refused, outdated, offer, go }) {
  const form = formNamed(name);
  reload();
  if (refused) {
    if (outdated && form && "draft" in form.dataset) keepDraft(form, true); // now that the user has been told
    return complain(form, text);
  }
  if (form?.closest("dialog[open]")) closeSheet();
  if (text) toast(text, false, offer);
  if (go) location.hash = go;
}

/** What has been sent cannot be edited, or the edit would be cleared away with it. */
function showBusy() {
  for (const form of document.forms) {
    const name = form.dataset.name ?? "";
    const waits = busy.has(name);
    const deaf = waits || answered.has(name);
    for (const button of all("button:not([type])", form)) button.ariaDisabled = deaf ? "true" : null;
    form.ariaBusy = waits ? "true" : null;
    for (const field of all("textarea", form)) field.toggleAttribute("readonly", waits);
  }
}

on("submit", "form", (form, event) => {
  event.preventDefault();
  send(/** @type {HTMLFormElement} */ (form), /** @type {SubmitEvent} */ (event).submitter);
});
when("drawn", showBusy);
// Those that were under way when the page was last closed.
for (const [entry, sent] of Object.entries(localStorage)) {
  if (entry.startsWith(STORED)) queueMicrotask(() => seeThrough(entry.slice(STORED.length), JSON.parse(sent)));
}
