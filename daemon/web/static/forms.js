// Sends each form once, however often it is tapped, and logs in from a link.

const DOUBLE_TAP_MS = 500;
const GIVE_UP_MS = 10000; // after that the form can be sent again, and the server knows a repeat
const root = document.documentElement;
let release;

// While busy, the page takes no taps.
function holdFor(ms) {
  clearTimeout(release);
  root.classList.toggle("busy", ms > 0);
  release = setTimeout(() => root.classList.remove("busy"), ms);
}

addEventListener("submit", (event) => {
  if (document.querySelector(".busy .sent")) return event.preventDefault();
  (event.submitter ?? event.target).classList.add("sent");
  holdFor(GIVE_UP_MS);
  sessionStorage.sentMs = Date.now();
});

// On a fast link the second tap would land on the next page, where the same place holds Undo or another question.
function start() {
  document.querySelectorAll(".sent").forEach((button) => button.classList.remove("sent"));
  holdFor(DOUBLE_TAP_MS - Math.abs(Date.now() - (sessionStorage.sentMs ?? 0)));
}

// A login link's ticket follows the #, so that it reaches the server only in this form's body.
function logInFromLink() {
  const form = document.getElementById("login");
  if (!form || !location.hash.includes(".")) return;
  form.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

document.getElementById("back")?.addEventListener("click", (event) => {
  if (history.length < 2) return;
  event.preventDefault();
  history.back(); // which keeps what was typed
});
addEventListener("hashchange", logInFromLink);
logInFromLink();
addEventListener("pageshow", (event) => event.persisted && start());
start();
