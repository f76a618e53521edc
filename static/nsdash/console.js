// Starts a page: its buttons, its filters and copying.

import { act } from "./actions.js";
import { startClock } from "./clock.js";
import { refresh, start } from "./live.js";
import { say, startNotes } from "./notes.js";
import { startPointing } from "./pointing.js";
import { showSelection } from "./selection.js";

// A link that keeps the filters must have the new ones at once, and not only after the next refresh.
// Its data-filtered names the one parameter that is the link's own.
function updateLinks(query) {
  for (const link of document.querySelectorAll("a[data-filtered]")) {
    const own = link.dataset.filtered;
    const value = new URLSearchParams(link.search).get(own);
    const kept = new URLSearchParams(query);
    if (value) kept.set(own, value);
    else kept.delete(own);
    link.search = kept;
  }
}

function applyFilters(form) {
  const query = new URLSearchParams(location.search);
  const values = new FormData(form);
  for (const name of ["page", ...[...form.elements].map((field) => field.name)]) {
    if (values.get(name)) query.set(name, values.get(name));
    else query.delete(name);
  }
  history.replaceState(null, "", `${location.pathname}${query.size ? `?${query}` : ""}`);
  updateLinks(query);
  refresh();
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    say("Copied.");
  } catch {
    getSelection().selectAllChildren(code); // Plain HTTP has no clipboard access.
    say("Selected. Press Ctrl+C to copy.");
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if ("filters" in form.dataset) {
    event.preventDefault();
    applyFilters(form);
  } else if ("action" in form.dataset) {
    event.preventDefault();
    act(form, button);
  }
});
document.addEventListener("input", ({ target }) => {
  if (target.form?.dataset.filters === "") applyFilters(target.form);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});
document.addEventListener("keydown", (event) => {
  const search = document.getElementById("q");
  if (event.key === "/" && search && !event.target.matches("input:not([type=checkbox]), select")) {
    event.preventDefault();
    search.focus();
  }
});

// The header of a long table sticks below the stale banner and the bulk actions, whose heights depend on the window.
function measureSticky() {
  const height = (id) => document.getElementById(id)?.offsetHeight ?? 0;
  const banner = Math.max(height("stale"), height("offline"));
  document.documentElement.style.setProperty("--banner", `${banner}px`);
  document.documentElement.style.setProperty("--above", `${banner + height("bulk")}px`);
}
new ResizeObserver(measureSticky).observe(document.body);

startNotes();
startPointing();
showSelection();
startClock();
start();
