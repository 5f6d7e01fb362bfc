// The page's connection to the daemon, through the console's server.

const SILENCE = 3000; // milliseconds without a message, after which the link counts as lost
const RETRY = 1000;
const MAX_READINGS = 200;
const LOST = "The console is not answering. If it was restarted, open its new link.";

/** The latest of each. `status` stays as it last was while there is a `problem`. */
export const live = { status: null, world: null, problem: "" };

const events = new EventTarget();
const pending = new Map();
const clockReadings = []; // the daemon's time in recent frames, and ours when each came
let socket, silence, bootId;
let askedAt = 0; // the daemon's time, as the page knew it at the person's latest input
let nextId = 1;
let stops = 0;

const lost = () => Object.assign(new Error(LOST), { code: "unreachable" });
const routeTo = (route) => new URL(`../${route}`, import.meta.url);

/**
 * Listens, until `signal` aborts, to the daemon's events and to the page's own: "frame", "world",
 * "connected", "address" and "stop" are the chief ones.
 */
export function on(topics, listener, signal) {
  for (const topic of topics.split(" ")) {
    events.addEventListener(topic, ({ detail }) => listener(detail), { signal });
  }
}

export function emit(topic, event) {
  events.dispatchEvent(new CustomEvent(topic, { detail: event }));
}

/** Calls back with the chosen part of the status, as soon as there is one and when it changes. */
export function watch(choose, listener, signal) {
  let before;
  const check = () => {
    if (!live.status) return;
    const chosen = choose(live.status);
    if (before !== (before = JSON.stringify(chosen ?? null))) listener(chosen);
  };
  on("frame", check, signal);
  check();
}

/** A text that changes when a part of the world does, by about a `step` or more. Ages do not count. */
export const fingerprint = (part, step) =>
  JSON.stringify(part, (key, value) => {
    if (typeof value !== "number") return value;
    return key === "age" ? 0 : Math.round(value / step);
  });

/** A request that is never wrong to carry out, however late. */
export const query = (method, params) => send({ method, params });

/** A request that expires, and that any stop since the person asked for it makes void. */
export const command = (method, params) => send({ method, params, asked_at: askedAt });

// An input is dated by when it happened, since a busy browser may hand it over much later.
for (const type of ["click", "keydown", "pointermove", "pointerup"]) {
  const date = ({ timeStamp, buttons }) => {
    if (type === "pointermove" && !buttons) return;
    askedAt = clockReadings.findLast(({ ours }) => ours <= timeStamp)?.daemons ?? 0;
  };
  addEventListener(type, date, true);
}

/** Ends guiding by a stop, and then sends a command, unless Stop is pressed meanwhile. */
export async function commandAfterHold(method, params) {
  const before = stops;
  await query("robot.stop");
  const { now } = await query("daemon.ping");
  if (stops !== before) throw Object.assign(new Error("Stop was pressed."), { code: "stopped" });
  return send({ method, params, asked_at: now });
}

/** Goes by two ways at once, so that it waits for neither a busy socket nor a new connection. */
export function stop() {
  stops++;
  const ways = [request("stop", {}, { method: "POST" }), query("robot.stop")];
  emit("stop");
  return Promise.any(ways);
}

export async function request(route, params, options) {
  const response = await fetch(routeTo(`${route}?${new URLSearchParams(params)}`), options);
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => null))?.error.message ?? LOST);
}

export function connect() {
  socket = new WebSocket(routeTo("live").href.replace("http", "ws"));
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = lose;
  expectMore();
}

function send(body) {
  return new Promise((resolve, reject) => {
    if (socket.readyState !== WebSocket.OPEN) throw lost();
    pending.set(nextId, { resolve, reject });
    socket.send(JSON.stringify({ id: nextId++, ...body }));
  });
}

function receive({ id, result, error, topic, event }) {
  expectMore();
  if (id) {
    const { resolve, reject } = pending.get(id);
    pending.delete(id);
    return error ? reject(Object.assign(new Error(), error)) : resolve(result);
  }
  if (topic === "world") live.world = event;
  if (topic === "frame") {
    if (event.status) clockReadings.push({ daemons: event.status.now, ours: performance.now() });
    if (clockReadings.length > MAX_READINGS) clockReadings.shift();
    live.problem = event.problem;
    live.status = event.status ?? live.status;
    if (bootId !== (bootId = event.status?.boot_id) && bootId) emit("connected");
  }
  emit(topic, event);
}

function expectMore() {
  clearTimeout(silence);
  silence = setTimeout(lose, SILENCE);
}

function lose() {
  clearTimeout(silence);
  socket.onmessage = socket.onclose = null;
  socket.close();
  for (const { reject } of pending.values()) reject(lost());
  pending.clear();
  bootId = undefined;
  live.problem = LOST;
  emit("frame");
  setTimeout(connect, RETRY);
}
