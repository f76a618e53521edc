// Sends the buttons' forms. The server answers with a question to show, or with what happened.

import { refresh } from "./live.js";
import { clearNotes, follow, say } from "./notes.js";
import { clearSelection, hasHiddenSelection, selection } from "./selection.js";

const SLOW = 500; // After this, the page says that it is waiting.
const GIVE_UP = 60_000;

const dialog = document.getElementById("dialog");
const sending = new Set();

function ask(html, form) {
  dialog.innerHTML = html;
  dialog.firstElementChild.dataset.clears = form.dataset.clears ?? "";
  dialog.showModal();
}

// An answer can come late, so it touches the dialog only if its own form is still the one in there.
function refuse(text, form) {
  const inDialog = dialog.contains(form) && document.getElementById("refusal");
  if (inDialog) Object.assign(inDialog, { textContent: text, hidden: false });
  else say(text, "bad");
}

function report({ detail, in_full: inFull, follow: outcome }, form) {
  if (dialog.contains(form)) dialog.close();
  if (form.dataset.clears) clearSelection();
  if (!outcome || !inFull) say(detail, inFull ? "good" : "warn");
  if (outcome) follow(outcome, inFull ? detail : undefined);
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  // getAttribute, because a field named "action" hides the form's own property.
  let address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if ("selection" in form.dataset) {
    body.set("uid", (await selection()).join(","));
    if (hasHiddenSelection()) address = form.dataset.confirm; // Nothing happens to a row that was not seen.
  }
  const headers = { "HX-Request": "true" };
  const response = await fetch(address, { method: "POST", body, headers, signal: AbortSignal.timeout(GIVE_UP) });
  const isQuestion = response.ok && !response.redirected && response.headers.get("Content-Type").startsWith("text/html");
  if (isQuestion) return ask(await response.text(), form);
  const answer = await response.json(); // A proxy's own error page throws here.
  if (response.ok) report(answer, form);
  else refuse(answer.detail, form);
}

// Returns a function that takes the sign away again. A dialog covers the notes, so there it is on the button.
function showWaiting(form, button) {
  if (!button || !dialog.contains(form)) {
    const note = say("Waiting for nsdash to answer…", "busy");
    return () => note.remove();
  }
  const label = button.textContent;
  button.textContent = "Waiting for nsdash…";
  return () => (button.textContent = label);
}

export async function act(form, button) {
  const what = `${form.id} ${button?.value}`;
  if (sending.has(what)) return;
  sending.add(what);
  clearNotes();
  let endWaiting;
  const slow = setTimeout(() => (endWaiting = showWaiting(form, button)), SLOW);
  await send(form, button).catch(() => refuse("nsdash did not confirm that. Check the history before you try again.", form));
  clearTimeout(slow);
  endWaiting?.();
  sending.delete(what);
  refresh();
}

dialog.addEventListener("click", (event) => {
  if (!event.target.matches("[data-close]")) return;
  event.preventDefault();
  dialog.close();
});
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
