// Buttons, filters and copying.

import { startClock } from "./clock.js";
import { refresh, start } from "./live.js";
import { selected, showSelection } from "./selection.js";

let toastTimer;

function toast(text) {
  const place = document.getElementById("toast");
  if (text) place.replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), 5000);
}

async function act(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  if ("selection" in form.dataset) {
    body.set("uid", [...selected].join(","));
    if (document.getElementById("matching")?.checked) body.set("matching", "yes");
  }
  try {
    // getAttribute, because a field named "action" hides the form's own property.
    const address = form.getAttribute("action") + ("selection" in form.dataset ? location.search : "");
    const response = await fetch(address, { method: "POST", body, headers: { "HX-Request": "true" } });
    toast((await response.json()).detail);
    if (response.ok) button?.closest("dialog")?.close();
  } catch {
    toast("nsdash did not confirm that. Check the history before you try again.");
  }
  refresh();
}

function applyFilters(form) {
  const query = new URLSearchParams(location.search);
  const values = new FormData(form);
  for (const name of ["page", ...[...form.elements].map((field) => field.name)]) {
    if (values.get(name)) query.set(name, values.get(name));
    else query.delete(name);
  }
  history.replaceState(null, "", `${location.pathname}${query.size ? `?${query}` : ""}`);
  refresh();
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    toast("Copied.");
  } catch {
    getSelection().selectAllChildren(code); // Plain HTTP has no clipboard access.
    toast("Selected. Press Ctrl+C to copy.");
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if ("filters" in form.dataset) {
    event.preventDefault();
    applyFilters(form);
  } else if ("action" in form.dataset) {
    event.preventDefault();
    if (!button?.dataset.confirm || confirm(button.dataset.confirm)) act(form, button);
  }
});
document.addEventListener("input", ({ target }) => {
  if (target.form?.dataset.filters === "") applyFilters(target.form);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("[data-open]")) document.getElementById(target.dataset.open).showModal();
  if (target.matches("[data-close]")) target.closest("dialog").close();
});
document.addEventListener("keydown", (event) => {
  const search = document.getElementById("q");
  if (event.key === "/" && search && !event.target.matches("input:not([type=checkbox]), select")) {
    event.preventDefault();
    search.focus();
  }
});

toast();
showSelection();
startClock();
start();
