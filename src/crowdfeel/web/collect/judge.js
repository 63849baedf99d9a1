// The rater's page. The server says what is to be done, and the page moves on only when the server
// has the answer on its disk. Until then the answer is kept in the browser, and sent again.

const CONTROLS = { choices, scale, pairs, trace }[DESIGN.kind];
const RETRY_MS = 2000;
const ASK_AGAIN_MS = 30_000;
const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PIXELS = 25;
const DOUBLE_PRESS_MS = 100;

const query = new URLSearchParams(location.search);
const givenName = ["rater", "PROLIFIC_PID"].map((name) => query.get(name)?.trim()).find(Boolean);
const loading = new Map();
let token, standing, shown, isBusy, knownName;

/** A browser may refuse a page its storage. */
function tried(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** A value that outlasts the page, where the browser allows that. */
function stored(...names) {
  const key = ["crowdfeel", DATA.judge, ...names].join(" ");
  return {
    get: () => tried(() => JSON.parse(localStorage.getItem(key))),
    set: (value) => tried(() => (value ? localStorage.setItem(key, JSON.stringify(value)) : localStorage.removeItem(key))),
  };
}

function showOnly(section) {
  for (const id of ["welcome", "task", "done"]) byId(id).hidden = id !== section;
  byId("bar").hidden = section === "welcome";
}

/** Call until the server gives its word, and say meanwhile why it has not. */
async function callUntilAnswered(path, body, comfort = "Trying again…") {
  isBusy = byId("task").ariaBusy = true;
  try {
    for (;;) {
      try {
        const reply = await call(path, body);
        complain();
        return reply;
      } catch (refusal) {
        const mayPass = !refusal.status || refusal.status >= 500 || [408, 429].includes(refusal.status);
        complain(mayPass ? `${refusal.message} ${comfort}` : refusal.message);
        if (!mayPass) return null;
        await pause(RETRY_MS);
      }
    }
  } finally {
    isBusy = byId("task").ariaBusy = false;
  }
}

// Beginning

/** Return the proof of who this is. A typed name never brings back someone else who was here. */
function tokenFor(name) {
  const earlier = stored("token", name).get();
  // A second tab, or a second try after a lost reply, must not make a second person.
  if (earlier && (givenName || earlier === stored("latest").get())) return earlier;
  const random = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  for (const place of [stored("token", name), stored("latest")]) place.set(random);
  return random;
}

async function begin() {
  const name = knownName ?? givenName ?? byId("name").value.trim();
  if (isBusy) return;
  if (!name) return byId("name").focus();
  if (!knownName) token = tokenFor(name);
  await enter(await callUntilAnswered(token, { name: name.slice(0, 200), consent: DATA.consent }));
  shown?.start?.();
}

async function resume() {
  const carried = location.hash.match(/^#([0-9a-f]{32})$/)?.[1];
  history.replaceState(null, "", location.pathname + location.search); // An address gets passed on.
  token = carried ?? (givenName ? stored("token", givenName) : stored("latest")).get();
  const reply = token && (await callUntilAnswered(token));
  if (reply?.has_agreed) return enter(reply);
  knownName = reply?.name; // They are asked again, as the consent text has changed.
  complain();
  showOnly("welcome");
  byId("naming").hidden = Boolean(knownName ?? givenName);
  byId(byId("naming").hidden ? "begin" : "name").focus({ preventScroll: true });
}

async function enter(reply) {
  if (!reply) return;
  standing = reply;
  stored("latest").set(token);
  const unsent = stored("unsent", token).get();
  await (unsent ? deliver(unsent) : present(reply));
}

function showPerson() {
  const own = `${location.origin}${LINK}#${token}`;
  const leave = () => {
    const entries = tried(() => Object.entries(localStorage)) ?? [];
    for (const [key, value] of entries) if (value === JSON.stringify(token)) localStorage.removeItem(key);
    location.assign(LINK);
  };
  openDialog(
    `You are answering as ${standing.name}`,
    byId("instructions").content.cloneNode(true),
    h("label", {}, "To go on with another device, open this link there. It is yours alone.",
      h("input", { type: "text", readonly: "", value: own, onfocus: (event) => event.target.select() })),
    h("p", {}, h("button", { onclick: leave }, "Let someone else answer here")),
  );
}

// Answering

/** Answer, skip or reopen a task. Its version tells the server a second copy of this message. */
async function change({ number, version }, state, answer) {
  if (isBusy) return;
  const seconds = state === "open" ? null : (performance.now() - shown.since) / 1000;
  const message = { number, version, state, answer, seconds };
  byId("stage").querySelector("video")?.pause();
  stored("unsent", token).set(message);
  await deliver(message);
}

async function deliver({ number, ...message }) {
  const comfort = "Your answer is kept in this browser, and will be sent as soon as that is possible.";
  const reply = await callUntilAnswered(`${token}/${number}`, message, comfort);
  const refusal = byId("problem").textContent;
  // Only the study itself can turn an answer down for good.
  const now = reply ?? (await callUntilAnswered(token));
  if (!now) return;
  stored("unsent", token).set(null);
  if (reply?.is_taken && message.state === "answered") stored("draft", token, number).set(null);
  if (!reply) shown = null;
  await present(now);
  if (!reply?.is_taken) complain(refusal || "That one had been answered in another tab, whose answer stands.");
}

async function refresh() {
  if (standing && !isBusy) await present((await callUntilAnswered(token)) ?? standing);
}

/** Start to load a task's pictures or video, and return the promise of their elements. */
function mediaOf({ number }) {
  const load = (side) =>
    new Promise((loaded, failed) => {
      const src = `${LINK}/${token}/${number}/${side}`;
      const ready = (event) => loaded(event.target);
      if (DESIGN.kind !== "trace") h("img", { onload: ready, onerror: failed, alt: "The picture to judge", draggable: "false", src });
      else h("video", { onloadedmetadata: ready, onerror: (event) => videoFailed(event, failed), playsinline: "", preload: "auto", src });
    });
  if (!loading.has(number)) {
    loading.set(number, Promise.all((DESIGN.kind === "pairs" ? [0, 1] : [0]).map(load)));
    loading.get(number).catch(() => loading.delete(number));
  }
  return loading.get(number);
}

/** A video that breaks off is loaded again, and goes on from its draft. */
function videoFailed({ target }, failed) {
  if (!target.isConnected) return failed();
  loading.clear();
  shown = null;
  refresh();
}

async function present(reply) {
  if (!reply.has_agreed) return location.reload();
  standing = reply;
  const [task] = reply.tasks;
  const key = task && `${task.number} ${task.version}`;
  for (const number of loading.keys()) if (!reply.tasks.some((each) => each.number === number)) loading.delete(number);
  if (task && key !== shown?.key && !(await show(task, key))) return;
  if (!task) shown = null;
  showOnly(task ? "task" : "done");
  reply.tasks.forEach(mediaOf);
  byId("count").textContent = `${reply.done.toLocaleString("en")} of ${reply.total.toLocaleString("en")} done`;
  Object.assign(byId("progress"), { max: reply.total || 1, value: reply.done });
  byId("who").textContent = reply.name;
  byId("undo").disabled = !reply.last;
  byId("skip").disabled = !task;
  const unanswered = reply.done ? "You skipped everything, so there is no answer to store." : "This study needs no more answers just now.";
  byId("summary").textContent = reply.answered ? "That was all, and your answers are stored." : unanswered;
  Object.assign(byId("completion"), { hidden: !reply.completion, href: reply.completion });
}

/** Put a task on the screen once its media are there. If they fail, ask the server again. */
async function show(task, key) {
  isBusy = byId("task").ariaBusy = true;
  const media = await mediaOf(task).catch(() => null);
  if (!media) {
    complain(`The next ${DESIGN.kind === "trace" ? "video" : "picture"} did not load. Trying again…`);
    await pause(RETRY_MS);
  }
  isBusy = byId("task").ariaBusy = false;
  if (!media) return void refresh();
  const send = (answer) => shown?.key === key && change(task, "answered", answer);
  const { stage, answers, ...actions } = CONTROLS(media, send, stored("draft", token, task.number), task.earlier);
  const controls = () => [...byId("task").querySelectorAll("button, input")];
  const focused = isTabbing ? controls().indexOf(document.activeElement) : -1;
  byId("stage").replaceChildren(...stage);
  byId("answers").replaceChildren(...answers.filter(Boolean));
  controls()[focused]?.focus();
  scrollTo(0, 0);
  shown = { key, task, ...actions, since: performance.now() };
  return true;
}

const skip = () => shown && change(shown.task, "skipped");
const undo = () => standing.last && change(standing.last, "open");

// Keys and taps

let isTabbing = false;
let latest = {};

/** Tell the second half of a double tap or a key's bounce, which would answer the next item. */
function isDouble({ key, clientX: x = 0, clientY: y = 0 }) {
  const before = latest;
  latest = { key, x, y, time: performance.now(), task: shown?.key };
  const isSame = key === before.key && Math.hypot(x - before.x, y - before.y) < DOUBLE_TAP_PIXELS;
  return isSame && latest.task !== before.task && latest.time - before.time < (key ? DOUBLE_PRESS_MS : DOUBLE_TAP_MS);
}

addEventListener("pointerdown", () => (isTabbing = false));
addEventListener("click", (event) => event.detail && isDouble(event) && event.stopPropagation(), { capture: true });

addEventListener("keydown", (event) => {
  const { key, target } = event;
  isTabbing ||= key === "Tab";
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog")) return;
  if (!standing) return key === "Enter" && !byId("welcome").hidden && (event.preventDefault(), begin());
  if (isTabbing && target.matches("button, a") && ["Enter", " "].includes(key)) return;
  const mayRepeat = DESIGN.kind === "trace" && key.startsWith("Arrow");
  const isEcho = isBusy || (!mayRepeat && (event.repeat || isDouble(event)));
  const command = { s: skip, z: undo }[key.toLowerCase()];
  // Enter must not press again the button that the mouse left the focus on.
  if ((!isEcho && (command ? command() : shown?.press(key))) || key === "Enter") event.preventDefault();
});

document.addEventListener("visibilitychange", () => (document.hidden ? byId("stage").querySelector("video")?.pause() : refresh()));
// Items that are held for others may come free.
setInterval(() => standing?.total === 0 && refresh(), ASK_AGAIN_MS);
addEventListener("hashchange", () => location.reload());
for (const [id, action] of Object.entries({ begin, skip, undo, who: showPerson })) byId(id).addEventListener("click", action);
resume();
