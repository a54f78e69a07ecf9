// Takes a task's unread mark off once it is on show to somebody who is there.

import { request } from "./api.js";
import { one, when } from "./dom.js";
import { route } from "./route.js";

const AWAY = 60_000; // since the last touch or key

let stirredAt = Date.now();
let asking = false;

async function markRead() {
  const seen = one("main[data-unread]") && one(".screen")?.dataset.task === route.task;
  if (!seen || asking || document.hidden || Date.now() - stirredAt > AWAY) return;
  asking = true;
  await request(`read/${route.task}`, { method: "PUT" }).catch(() => {}); // the next frame tries again
  asking = false;
}

for (const type of ["pointerdown", "keydown", "wheel"]) {
  addEventListener(type, () => {
    stirredAt = Date.now();
    markRead();
  });
}
when("connected", markRead);
