// Sends each form once, however often it is tapped, and logs in from a link.

const DOUBLE_TAP_MS = 500;
const GIVE_UP_MS = 10000; // after that the form can be sent again, and the server knows a repeat
let giveUp;

function release() {
  clearTimeout(giveUp);
  document.querySelector(".sent")?.classList.remove("sent");
}

addEventListener("submit", (event) => {
  if (document.querySelector(".sent")) return event.preventDefault();
  (event.submitter ?? event.target).classList.add("sent");
  giveUp = setTimeout(release, GIVE_UP_MS);
});
addEventListener("pageshow", (event) => event.persisted && release());

// The style sheet has each new page ignore taps for a moment. That is needed only if there has just been one.
addEventListener("click", () => (sessionStorage.tappedMs = Date.now()));
if (Date.now() - (sessionStorage.tappedMs ?? 0) > DOUBLE_TAP_MS) document.querySelector("main").getAnimations()[0]?.finish();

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
