// A transcript follows its end. Once the user has scrolled back, what they are reading stays put.

import { all, one } from "./dom.js";

const NEAR = 32; // pixels

/** @type {HTMLElement | null} */
let log = null;
let following = true;
// It is shown again, or the keyboard has come up.
const resized = new ResizeObserver(() => following && log?.scrollTo(0, log.scrollHeight));

function note() {
  if (log?.clientHeight) following = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR;
}

/** @param {() => void} change */
export function keepingPlace(change) {
  note();
  const top = log?.getBoundingClientRect().top ?? 0;
  const entries = log && !following ? all(":scope > .entry", log) : [];
  const anchor = entries.find((entry) => entry.getBoundingClientRect().top >= top) ?? entries.at(-1);
  const was = anchor?.getBoundingClientRect().top ?? 0;
  change();
  if (log !== one("[data-sticks]")) adopt(one("[data-sticks]"));
  if (following) log?.scrollTo(0, log.scrollHeight);
  else if (anchor?.isConnected && anchor.getBoundingClientRect().top !== was) {
    log?.scrollBy(0, anchor.getBoundingClientRect().top - was);
  }
}

/** @param {HTMLElement | null} another */
function adopt(another) {
  resized.disconnect();
  log = another;
  following = true;
  log?.addEventListener("scroll", note, { passive: true });
  if (log) resized.observe(log);
}
