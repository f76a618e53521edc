// Keeps the page current. The socket only says that something changed; the page is then fetched
// again and morphed in place, which keeps focus, selection and scroll position.

const MIN_REFRESH_GAP = 250;
const SAFETY_REFRESH = 10_000; // A hint can be lost while the broker is down.
const SILENCE = 12_000; // The server sends a heartbeat every five seconds.

const region = document.getElementById("live");
let socket;
let watchdog;
let safety;
let retry = 250;
let fetching = false;
let wanted = false;

export const isStale = () => document.getElementById("banners").dataset.stale === "true";

function show(connected) {
  const link = document.getElementById("link");
  const [text, style] = !connected ? ["Offline", "bad"] : isStale() ? ["Stale", "bad"] : ["Live", "good"];
  if (link.textContent !== text) link.textContent = text;
  link.className = `link ${style}`;
  document.getElementById("offline").hidden = connected;
  document.body.classList.toggle("offline", !connected);
}

export async function refresh() {
  wanted = true;
  if (fetching) return;
  fetching = true;
  while (wanted) {
    wanted = false;
    const started = performance.now();
    refreshAgainIfQuiet();
    await fetchAndMorph().catch(() => show(false));
    // A slow server is asked less often.
    await new Promise((resolve) => setTimeout(resolve, Math.max(MIN_REFRESH_GAP, performance.now() - started)));
  }
  fetching = false;
}

function refreshAgainIfQuiet() {
  clearTimeout(safety);
  safety = setTimeout(() => document.hidden || refresh(), SAFETY_REFRESH);
}

async function fetchAndMorph() {
  const address = location.href;
  const response = await fetch(address, { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(SILENCE) });
  if (response.status === 401) return location.reload();
  if (!response.ok && response.status !== 404) throw new Error(response.statusText);
  const text = await response.text();
  if (address !== location.href) return; // The filters changed meanwhile.
  const focused = document.activeElement;
  await htmx.swap({ text, target: region, sourceElement: region, swap: "innerMorph" });
  if (focused.isConnected && document.activeElement === document.body) focused.focus({ preventScroll: true });
  if (socket) show(socket.readyState === WebSocket.OPEN);
  document.dispatchEvent(new Event("refreshed"));
}

function concernsThisPage(message) {
  if (message.type === "heartbeat") return message.stale !== isStale() || document.body.classList.contains("offline");
  const only = region.querySelector("[data-namespace]")?.dataset.namespace;
  return message.all || !only || message.namespaces.some(({ name }) => name === only);
}

function reconnect() {
  clearTimeout(watchdog);
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  show(false);
  refresh(); // If the session has ended, this leads to the sign-in page.
  retry = Math.min(retry * 2, 3000);
  setTimeout(connect, retry * (0.5 + Math.random() / 2));
}

function resetWatchdog() {
  clearTimeout(watchdog);
  watchdog = setTimeout(reconnect, SILENCE);
}

function connect() {
  socket = new WebSocket(location.origin.replace("http", "ws") + document.getElementById("link").dataset.socket);
  resetWatchdog();
  socket.onclose = reconnect;
  socket.onopen = () => {
    retry = 250;
    refresh();
  };
  socket.onmessage = (event) => {
    resetWatchdog();
    if (!document.hidden && concernsThisPage(JSON.parse(event.data))) refresh();
  };
}

export function start() {
  connect();
  refreshAgainIfQuiet();
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
