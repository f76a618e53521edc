// Reads out the point of a chart, or the cell of the map, that is under the pointer or was chosen with the arrow keys.
//
// Such a picture is one stop for the Tab key. Its data-points is the selector of its points.

const readout = Object.assign(document.createElement("div"), { className: "readout", role: "status" });
let chosen = null; // The picture, and the place of the point in it. A refresh may replace the point itself.

const pointsOf = (picture) => [...picture.querySelectorAll(picture.dataset.points)];

function show() {
  for (const point of document.querySelectorAll(".pointed")) point.classList.remove("pointed");
  const point = chosen?.picture.isConnected && pointsOf(chosen.picture)[chosen.place];
  const text = point ? (point.dataset.text ?? point.ariaLabel) : "";
  if (readout.textContent !== text) readout.textContent = text;
  if (!point) return;
  point.classList.add("pointed");
  const { left, width, top } = point.getBoundingClientRect();
  const widest = document.documentElement.clientWidth - readout.offsetWidth - 8;
  readout.style.left = `${scrollX + Math.max(8, Math.min(left + (width - readout.offsetWidth) / 2, widest))}px`;
  readout.style.top = `${scrollY + top - readout.offsetHeight - 6}px`;
}

function choose(picture, place) {
  chosen = picture ? { picture, place } : null;
  show();
}

// The point in the next row up or down that is nearest across.
function nextRow(points, place, direction) {
  const from = points[place].getBoundingClientRect();
  let [best, row] = [place, null];
  for (let other = place + direction; points[other]; other += direction) {
    const { top, left } = points[other].getBoundingClientRect();
    if (top === from.top) continue;
    if (row !== null && top !== row) break;
    const nearest = Math.abs(points[best].getBoundingClientRect().left - from.left);
    if (row === null || Math.abs(left - from.left) < nearest) best = other;
    row = top;
  }
  return best;
}

function onKey(event) {
  const picture = event.target.closest?.("[data-points]");
  if (!picture || event.altKey || event.ctrlKey || event.metaKey) return;
  const points = pointsOf(picture);
  const place = Math.min(chosen?.picture === picture ? chosen.place : 0, points.length - 1);
  const moves = {
    ArrowLeft: () => Math.max(place - 1, 0),
    ArrowRight: () => Math.min(place + 1, points.length - 1),
    ArrowUp: () => nextRow(points, place, -1),
    ArrowDown: () => nextRow(points, place, 1),
    Home: () => 0,
    End: () => points.length - 1,
  };
  if (event.key === "Enter" && points[place].href) location.assign(points[place].href);
  if (event.key === "Escape") choose(null);
  if (!(event.key in moves)) return;
  event.preventDefault();
  choose(picture, moves[event.key]());
}

export function startPointing() {
  document.getElementById("live").after(readout);
  document.addEventListener("keydown", onKey);
  document.addEventListener("refreshed", show);
  document.addEventListener("pointerover", ({ target }) => {
    const picture = target.closest("[data-points]");
    const point = picture && target.closest(picture.dataset.points);
    if (point) choose(picture, pointsOf(picture).indexOf(point));
    else if (chosen && !picture && !chosen.picture.matches(":focus-visible")) choose(null);
  });
  // A chart begins at its newest point, and the map at its worst.
  document.addEventListener("focusin", ({ target }) => {
    if (!target.matches("[data-points]:focus-visible")) return;
    choose(target, target.matches(".plot") ? pointsOf(target).length - 1 : 0);
  });
  document.addEventListener("focusout", ({ target }) => target === chosen?.picture && choose(null));
}
