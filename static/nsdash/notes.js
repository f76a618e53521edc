// The notes in the corner: what an action did, and then what came of it.

const FADES_AFTER = 8000;
const KEY = "nsdash-outcomes"; // The addresses that this tab follows, so that they outlast a change of page.
const MAX_NOTES = 4;

const place = document.getElementById("toast");
const followed = new Map();

function remember() {
  sessionStorage.setItem(KEY, JSON.stringify([...followed.keys()]));
}

function dismiss(note) {
  followed.delete(note.dataset.follows);
  remember();
  note.remove();
}

function add(style) {
  const note = Object.assign(document.createElement("div"), { className: `note ${style}` });
  const close = Object.assign(document.createElement("button"), { className: "quiet", textContent: "✕", ariaLabel: "Dismiss" });
  close.dataset.dismiss = "";
  note.append(document.createElement("div"), close);
  place.append(note);
  while (place.children.length > MAX_NOTES) dismiss(place.querySelector(".good") ?? place.firstElementChild);
  return note;
}

// Only good news fades. Anything else stays until it is dismissed, or the next action starts.
export function say(text, style = "good") {
  const note = add(style);
  note.firstElementChild.textContent = text;
  if (style === "good") setTimeout(() => note.remove(), FADES_AFTER);
  return note;
}

export function clearNotes() {
  for (const note of place.querySelectorAll(".note:not([data-follows])")) note.remove();
}

async function fetchOutcome(address, note) {
  const response = await fetch(address, { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(12_000) });
  if (response.status === 404 || response.status === 401) return dismiss(note);
  if (!response.ok) return;
  const target = note.firstElementChild;
  await htmx.swap({ text: await response.text(), target, sourceElement: target, swap: "innerMorph" });
  return target.firstElementChild.dataset;
}

// An action that failed is still followed, since nsdash retries and it may yet succeed.
export async function follow(address, text = "Looking for the outcome…") {
  document.getElementById("progress")?.removeAttribute("id");
  const note = Object.assign(add("busy"), { id: "progress" });
  note.firstElementChild.textContent = text;
  note.dataset.follows = address;
  followed.set(address, note);
  remember();
  while (note.isConnected) {
    const started = performance.now();
    const seen = document.hidden ? undefined : await fetchOutcome(address, note).catch(() => undefined);
    if (seen) note.className = `note ${seen.style}`;
    if (seen?.style === "good" || seen?.style === "warn") {
      followed.delete(address); // Only what is under way or has failed comes along to the next page.
      remember();
    }
    if (seen?.settled) return setTimeout(() => note.remove(), FADES_AFTER);
    const gap = Math.max(seen?.style === "busy" ? 400 : 2500, 3 * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, gap));
  }
}

export function startNotes() {
  for (const note of place.querySelectorAll(".good")) setTimeout(() => note.remove(), FADES_AFTER);
  place.addEventListener("click", ({ target }) => {
    // A link leads to a page that shows the same outcome.
    if (target.matches("[data-dismiss], a")) setTimeout(dismiss, 0, target.closest(".note"));
  });
  for (const address of JSON.parse(sessionStorage.getItem(KEY) ?? "[]")) follow(address);
}
