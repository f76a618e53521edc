// Keeps "5 s ago" and countdowns current, by the server's clock.

const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
let skew = 0;

function span(seconds) {
  const [size, unit] = UNITS.find(([least]) => seconds >= least) ?? UNITS.at(-1);
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

function tick() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const seconds = (Date.now() + skew - Date.parse(time.dateTime)) / 1000;
    const text = seconds > -1 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
    if (time.textContent !== text) time.textContent = text;
  }
}

function setClock() {
  skew = Date.parse(document.getElementById("banners").dataset.now) - Date.now();
}

export function startClock() {
  setClock();
  document.addEventListener("refreshed", setClock);
  setInterval(tick, 1000);
}
