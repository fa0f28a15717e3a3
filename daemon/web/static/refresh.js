// Keeps the part of a page that has `data-from` up to date, and says so when it cannot.

const EVERY_MS = 3000;
const STALE_AFTER_MS = 8000;
const GIVE_UP_MS = 25000;
const part = document.querySelector("[data-from]");
let freshMs = Date.now();

// By the age of the last good answer, so that silence, an error and a phone that slept are all the same.
// A part with `data-slow` shows no live reading, and its answers are known to take longer.
function showIfStale() {
  const limitMs = "slow" in part.dataset ? GIVE_UP_MS : STALE_AFTER_MS;
  const stale = Boolean(part.dataset.from) && Date.now() - freshMs > limitMs;
  document.getElementById("offline").hidden = !stale;
  part.inert = stale;
}

// What has not changed stays in place, so that a tap on it is not lost.
function update(fresh) {
  const old = [...part.children];
  const wanted = [...fresh.children].map((child) => {
    const unchanged = "unchanged" in child.dataset;
    return old.find((other) => (unchanged ? other.id === child.id : other.isEqualNode(child))) ?? child;
  });
  old.filter((child) => !wanted.includes(child)).forEach((child) => child.remove());
  wanted.forEach((child, index) => part.children[index] === child || part.insertBefore(child, part.children[index] ?? null));
  part.dataset.from = fresh.dataset.from ?? "";
  part.toggleAttribute("data-slow", "slow" in fresh.dataset);
  dispatchEvent(new Event("refreshed"));
}

async function refresh() {
  const askedMs = Date.now();
  const reply = await fetch(part.dataset.from, { signal: AbortSignal.timeout(GIVE_UP_MS) });
  if (reply.status === 401) return location.reload();
  if (!reply.ok) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(part.id);
  if (!fresh || Date.now() - askedMs > GIVE_UP_MS) return; // the phone may have slept with the answer on its way
  update(fresh);
  freshMs = Date.now();
}

if (part) {
  setInterval(showIfStale, 250);
  while (part.dataset.from) {
    await new Promise((wake) => {
      setTimeout(wake, EVERY_MS);
      document.onvisibilitychange = wake;
    });
    if (!document.hidden) await refresh().catch(() => {});
  }
}
