"use strict";

const LEAST_DRAG_PX = 6;

// A login link's ticket follows the #, so that it reaches the server only in this form's body.
function logInFromLink() {
  const form = document.getElementById("login");
  if (!form || !location.hash) return;
  form.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

// Swaps a part of the page for its newer self, for as long as that asks for it.
async function keepFresh(part) {
  while (part.dataset.from) {
    await new Promise((wake) => setTimeout(wake, part.dataset.everyS * 1000));
    if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    try {
      const reply = await fetch(part.dataset.from, { signal: AbortSignal.timeout(20000) });
      if (reply.status === 401) return location.reload();
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(part.id);
      document.getElementById("offline").hidden = Boolean(fresh) || reply.status === 503;
      if (fresh && fresh.outerHTML !== part.outerHTML) {
        part.replaceWith(fresh);
        part = fresh;
      }
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
}

// Ties the chart to its time fields, both ways. They hold the Pi's local time, whatever the browser's zone.
function pickTimes(plot) {
  const sinceMs = plot.dataset.since * 1000;
  const lengthMs = plot.dataset.until * 1000 - sinceMs;
  const offsets = JSON.parse(plot.dataset.offsets).map((pair) => pair.map((seconds) => seconds * 1000));
  const offsetMs = (timeMs) => (offsets.findLast(([fromMs]) => fromMs <= timeMs) ?? offsets[0])[1];
  const named = (name) => document.getElementsByName(name)[0];
  const fields = plot.dataset.picks.split(" ").map((name) => ({ shown: named(name), picked: named(`${name}_picked`) }));
  const selection = plot.querySelector(".selection");
  const within = (share) => Math.min(Math.max(share, 0), 1);
  let pressedX = null;

  function timeIn({ shown, picked }) {
    const wallMs = Date.parse(`${shown.value}Z`);
    return picked.value ? Date.parse(picked.value) : wallMs - offsetMs(wallMs - offsets[0][1]);
  }

  function show() {
    const shares = fields.map((field) => within((timeIn(field) - sinceMs) / lengthMs));
    selection.hidden = !(shares[0] <= shares.at(-1));
    selection.style.left = `${shares[0] * 100}%`;
    selection.style.right = `${100 - shares.at(-1) * 100}%`;
  }

  function pick(...xs) {
    const box = plot.getBoundingClientRect();
    xs.sort((a, b) => a - b).forEach((x, index) => {
      const timeMs = sinceMs + within((x - box.left) / box.width) * lengthMs;
      fields[index].shown.value = new Date(timeMs + offsetMs(timeMs)).toISOString().slice(0, 16);
      fields[index].picked.value = new Date(timeMs).toISOString();
    });
    fields[0].shown.closest("details")?.setAttribute("open", "");
    show();
  }

  for (const { shown, picked } of fields) {
    shown.addEventListener("input", () => {
      picked.value = "";
      show();
    });
  }
  if (fields.length === 1) return plot.addEventListener("click", (event) => pick(event.clientX));
  addEventListener("pageshow", show);
  plot.addEventListener("pointerdown", (event) => {
    pressedX = event.clientX;
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    if (pressedX !== null && Math.abs(event.clientX - pressedX) >= LEAST_DRAG_PX) pick(pressedX, event.clientX);
  });
  plot.addEventListener("lostpointercapture", () => (pressedX = null));
}

logInFromLink();
addEventListener("hashchange", logInFromLink);
document.querySelectorAll("[data-from]").forEach(keepFresh);
document.querySelectorAll("[data-picks]").forEach(pickTimes);
document.getElementById("back")?.addEventListener("click", (event) => {
  if (history.length < 2) return;
  event.preventDefault();
  history.back(); // which keeps what was typed
});
