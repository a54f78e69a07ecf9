// Photos and screenshots that are part of a draft: picked, pasted or dropped.

import { all, draw, h, on, one } from "./dom.js";
import { complain } from "./toasts.js";

/** Bytes and not a File, which a private window may refuse to store. @typedef {{name: string, data: ArrayBuffer}} Kept */

const otherTabs = new BroadcastChannel("attachments");
otherTabs.onmessage = () => all("form").map(showFiles);

/** @type {<T>(request: IDBRequest<T>) => Promise<T>} */
const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** It is opened each time, since a browser may close it while the page sleeps. */
async function shelf() {
  const opening = indexedDB.open("drafts");
  opening.onupgradeneeded = () => opening.result.createObjectStore("files");
  return (await answer(opening)).transaction("files", "readwrite").objectStore("files");
}

/** @type {(name: string) => Promise<Kept[]>} */
export const filesOf = async (name) => (await answer((await shelf()).get(name))) ?? [];

/** @type {(name: string, files: Kept[]) => Promise<void>} */
export async function setFiles(name, files) {
  if (files.length) await answer((await shelf()).put(files, name));
  else await answer((await shelf()).delete(name));
  otherTabs.postMessage(name);
  for (const form of [...document.forms].filter((each) => each.dataset.name === name)) {
    await showFiles(form);
    form.dispatchEvent(new Event("input", { bubbles: true })); // a photo alone begins a draft too
  }
}

/** @param {HTMLElement} form */
export async function showFiles(form) {
  const list = one(".attachments", form);
  if (!list) return;
  const files = await filesOf(form.dataset.name ?? "");
  for (const image of all("img", list)) URL.revokeObjectURL(image.getAttribute("src") ?? "");
  const items = files.map(({ name, data }, place) => {
    const remove = { class: "icon", type: "button", "aria-label": `Remove ${name}`, "data-detach": String(place) };
    return h("li", {}, h("img", { src: URL.createObjectURL(new Blob([data])), alt: name }), h("button", remove, "✕"));
  });
  draw(list, items);
}

/** As the server takes them. @type {(name: string) => Promise<{name: string, data: string}[]>} */
export async function encodedFiles(name) {
  return Promise.all((await filesOf(name)).map(async (file) => ({ name: file.name, data: await base64(file.data) })));
}

/** @type {(data: ArrayBuffer) => Promise<string>} */
const base64 = (data) =>
  new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.readAsDataURL(new Blob([data]));
  });

/** @type {(form: HTMLElement, picked: File[]) => Promise<void>} */
async function attach(form, picked) {
  const name = form.dataset.name ?? "";
  const { most, mostBytes } = one("[type=file]", form)?.dataset ?? {};
  const kept = await filesOf(name);
  const sizes = [...kept.map((file) => file.data.byteLength), ...picked.map((file) => file.size)];
  if (sizes.length > Number(most) || sizes.reduce((sum, size) => sum + size) > Number(mostBytes)) {
    const limit = `${most} files, and ${Number(mostBytes) / 1e6} MB in all`;
    return complain(form, `One message takes at most ${limit}. Send the rest with the next.`);
  }
  const added = await Promise.all(picked.map(async (file) => ({ name: file.name, data: await file.arrayBuffer() })));
  await setFiles(name, [...kept, ...added]);
}

/** @type {(form: HTMLElement, files: FileList | null | undefined, event?: Event) => void} */
function take(form, files, event) {
  if (!files?.length) return;
  event?.preventDefault();
  attach(form, [...files]).catch((error) => complain(form, `That could not be attached: ${error.message}`));
}

const FORMS = "form:has([type=file]):not([aria-busy])";
on("change", FORMS, (form, { target }) => {
  if (!(target instanceof HTMLInputElement && target.files)) return;
  take(form, target.files);
  target.value = "";
});
on("paste", FORMS, (form, event) => take(form, /** @type {ClipboardEvent} */ (event).clipboardData?.files, event));
on("drop", FORMS, (form, event) => take(form, /** @type {DragEvent} */ (event).dataTransfer?.files, event));
on("dragover", FORMS, (_, event) => event.preventDefault());
on("click", `${FORMS} [data-detach]`, async (button) => {
  const name = button.closest("form")?.dataset.name ?? "";
  const rest = (await filesOf(name)).filter((_, place) => String(place) !== button.dataset.detach);
  await setFiles(name, rest);
});
