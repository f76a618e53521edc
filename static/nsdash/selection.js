// The selected namespaces, by UID. They stay selected while rows move, leave and come back.

export const selected = new Set();

const boxes = () => [...document.querySelectorAll("input[form=bulk][name=uid]")];

export function showSelection() {
  const label = document.getElementById("selected");
  if (!label) return;
  const all = document.getElementById("matching")?.checked;
  for (const box of boxes()) box.checked = all || selected.has(box.value);
  const ticked = boxes().filter((box) => box.checked).length;
  const page = document.getElementById("pick-page");
  page.checked = ticked === boxes().length;
  page.indeterminate = ticked > 0 && !page.checked;
  const elsewhere = selected.size - ticked;
  const text = all ? "All selected" : `${selected.size || "None"} selected${elsewhere > 0 ? ` (${elsewhere} not shown)` : ""}`;
  if (label.textContent !== text) label.textContent = text;
}

document.addEventListener("change", ({ target }) => {
  const changed = target.id === "pick-page" ? boxes() : boxes().filter((box) => box === target);
  for (const box of changed) selected[target.checked ? "add" : "delete"](box.value);
  const matching = document.getElementById("matching");
  if (changed.length && matching) matching.checked = false;
  showSelection();
});
document.addEventListener("refreshed", showSelection);
