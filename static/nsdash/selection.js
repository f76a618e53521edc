// The selected namespaces, by UID. They stay selected while rows move, leave and come back, and from one page of the list
// to the next.
//
// "All that match" is turned into UIDs when it is ticked, so one that begins to match later is not among them.

import { say } from "./notes.js";

const KEY = "nsdash-selection";
// Paging and sorting load the list anew. Coming to it from anywhere else begins with nothing selected.
const cameFromHere = document.referrer.split("?")[0] === location.origin + location.pathname;
const selected = new Set(cameFromHere ? JSON.parse(sessionStorage.getItem(KEY) ?? "[]") : []);
let allMatching = null; // While that box is ticked: the search and the count that it was ticked for.
let loading = Promise.resolve();

const boxes = () => [...document.querySelectorAll("input[form=bulk][name=uid]")];
const hiddenCount = () => selected.size - boxes().filter((box) => selected.has(box.value)).length;

export const hasHiddenSelection = () => hiddenCount() > 0;

export async function selection() {
  await loading;
  return [...selected];
}

export function clearSelection() {
  selected.clear();
  allMatching = null;
  showSelection();
}

export function showSelection() {
  const label = document.getElementById("selected");
  if (!label) return;
  for (const box of boxes()) box.checked = selected.has(box.value);
  const page = document.getElementById("pick-page");
  page.checked = boxes().every((box) => box.checked);
  page.indeterminate = !page.checked && boxes().some((box) => box.checked);
  const matching = document.getElementById("matching");
  if (matching) matching.checked = allMatching?.search === location.search && allMatching.count === matching.dataset.count;
  document.getElementById("clear-selection").hidden = !selected.size;
  const hidden = hiddenCount();
  const text = `${selected.size || "None"} selected${hidden ? ` (${hidden} not shown)` : ""}`;
  if (label.textContent !== text) label.textContent = text;
}

async function selectMatching(box) {
  clearSelection();
  const asked = (allMatching = { search: location.search, count: box.dataset.count });
  showSelection();
  try {
    const response = await fetch(box.dataset.address + asked.search, { headers: { "HX-Request": "true" } });
    const { uids, detail } = await response.json();
    if (!response.ok) throw new Error(detail);
    if (allMatching === asked) for (const uid of uids) selected.add(uid);
  } catch (error) {
    allMatching = null;
    say(`Nothing was selected. ${error.message}`, "bad");
  }
  showSelection();
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "matching") {
    if (target.checked) loading = selectMatching(target);
    else clearSelection();
    return;
  }
  const changed = target.id === "pick-page" ? boxes() : boxes().filter((box) => box === target);
  for (const box of changed) selected[target.checked ? "add" : "delete"](box.value);
  if (changed.length) allMatching = null;
  showSelection();
});
document.addEventListener("click", ({ target }) => target.id === "clear-selection" && clearSelection());
document.addEventListener("refreshed", showSelection);
window.addEventListener("pagehide", () => sessionStorage.setItem(KEY, JSON.stringify([...selected])));
