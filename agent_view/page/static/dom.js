// Makes the document like a tree of nodes. A string only ever becomes text: no HTML is parsed.

/**
 * An empty tag stands for a node that is as it was. With null for its children, they are left alone.
 * @typedef {[tag: string, attributes: Record<string, string>, children: Tree[] | null, key: string]} Branch
 * @typedef {string | Branch} Tree
 */

/** @type {WeakMap<Node, {attributes: Record<string, string>, key: string}>} */
const given = new WeakMap();

/**
 * Elements are kept wherever they can be, and with them the focus, what is typed and how far they are scrolled.
 * @param {Element} parent
 * @param {Tree[]} trees
 */
export function draw(parent, trees) {
  const focused = document.activeElement?.getAttribute("href");
  patch(parent, trees);
  if (focused && document.activeElement === document.body) {
    one(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true }); // its row went to another group
  }
  announce("drawn");
}

/** @type {(parent: Element, trees: Tree[]) => void} */
function patch(parent, trees) {
  const before = [...parent.childNodes];
  const keyed = new Map(before.map((node) => [given.get(node)?.key, node]));
  const others = before.filter((node) => !given.get(node)?.key);
  const after = trees.map((tree) =>
    typeof tree === "string"
      ? text(tree, others.shift())
      : element(tree, tree[3] ? keyed.get(tree[3]) : others.shift()),
  );
  const kept = new Set(after);
  for (const node of before) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of after) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(data: string, old?: ChildNode) => ChildNode} */
function text(data, old) {
  if (!(old instanceof Text)) return new Text(data);
  if (old.data !== data) old.data = data;
  return old;
}

/** @type {(branch: Branch, old?: ChildNode) => ChildNode} */
function element([tag, attributes, children, key], old) {
  if (!tag && old) return old;
  const made = old instanceof Element && old.localName === tag ? old : document.createElement(tag);
  // Against what the server last said, so that what the user has opened stays open.
  const before = given.get(made)?.attributes ?? {};
  for (const name in before) if (!(name in attributes)) made.removeAttribute(name);
  for (const [name, value] of Object.entries(attributes)) if (before[name] !== value) made.setAttribute(name, value);
  given.set(made, { attributes, key });
  if (children) patch(made, children);
  return made;
}

/** @type {(tag: string, attributes?: Record<string, string>, ...children: Tree[]) => Branch} */
export const h = (tag, attributes = {}, ...children) => [tag, attributes, children, ""];

/** @type {(selector: string, within?: ParentNode) => HTMLElement | null} */
export const one = (selector, within = document) => within.querySelector(selector);

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
export const all = (selector, within = document) =>
  /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** One of those in index.html. @type {(id: string) => HTMLElement} */
export const fixture = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(element: Element) => boolean} */
export const shows = (element) =>
  element.getClientRects().length > 0 && getComputedStyle(element).visibility === "visible";

/**
 * For every element that matches, now or later.
 * @type {(type: string, selector: string, handle: (element: HTMLElement, event: Event) => void) => void}
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const found = event.target instanceof Element && event.target.closest(selector);
    if (found instanceof HTMLElement) handle(found, event);
  });
}

/** @typedef {"drawn" | "navigated" | "connected"} News */

/** @type {(news: News) => void} */
export const announce = (news) => void document.dispatchEvent(new Event(news));

/** @type {(news: News, handle: () => void) => void} */
export const when = (news, handle) => document.addEventListener(news, handle);
