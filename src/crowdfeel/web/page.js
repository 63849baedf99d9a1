// The local page. Each file is a request of its own, so results show as they come.

const TRIES_WHEN_BUSY = 5;

const gallery = new Gallery(byId("gallery"), closerLook);
const waiting = [];
let working = null;

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Post to the API and return its response, waiting a little whenever the server is busy. */
async function post(address, options) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(address, { method: "POST", ...options }).catch(() => {
      throw new Refusal("The server does not answer. Is crowdfeel serve still running?");
    });
    if (response.ok) return response;
    if (response.status !== 503 || tries === TRIES_WHEN_BUSY) {
      const { detail } = await response.json().catch(() => ({ detail: "The server ran into an error." }));
      throw new Refusal(detail, response.status);
    }
    await new Promise((resume) => setTimeout(resume, 1000 * response.headers.get("Retry-After")));
  }
}

async function upload(address, file, signal) {
  if (file.size > DATA.limits.upload_bytes) {
    throw new Refusal(`It is larger than ${DATA.limits.upload_bytes / 1e6} MB. Send a smaller file.`, 413);
  }
  // A dropped folder looks like a file until it is read.
  const content = await file.arrayBuffer().catch(() => {
    throw new Refusal("It cannot be opened. If it is a folder, drop the files inside it.", 422);
  });
  const body = new FormData();
  body.append("files", new Blob([content]), file.name);
  return (await post(address, { body, signal })).json();
}

const busy = (text) => h("p.busy", {}, text);

function failure(reason, retry) {
  const again = h("button", { onclick: () => (element.remove(), retry()) }, "Try again");
  const element = h("p.error", {}, h("span", {}, reason), again);
  return element;
}

async function enqueue(files) {
  waiting.push(...files);
  if (working) return;
  while (waiting.length) {
    const file = waiting.shift();
    const more = waiting.length ? `, with ${waiting.length} more to go` : "";
    byId("status").replaceChildren(busy(`Looking at ${file.name}${more}…`));
    working = new AbortController();
    await predict(file, working.signal);
  }
  working = null;
  byId("status").replaceChildren();
}

async function predict(file, signal) {
  // Browsers escape some signs in the name that they send, so the name is taken from the file.
  const { name } = file;
  let item;
  try {
    [item] = (await upload("api/predict?thumbnails=true", file, signal)).items;
  } catch (error) {
    if (signal.aborted) return;
    if (![413, 422].includes(error.status)) {
      // The fault is not this file's, so the others wait with it.
      const left = [file, ...waiting.splice(0)];
      byId("errors").append(failure(`${error.message} Not done: ${counted(left.length, "file")}.`, () => enqueue(left)));
      return;
    }
    item = { rows: [{ status: "unreadable" }], peaks: [], problem: error.message };
  }
  gallery.add([{ ...item, name, file, rows: item.rows.map((row) => ({ ...row, item: name })) }]);
  byId("results").hidden = false;
}

/** The memory maps of an image, or of a video at one of its peaks. They are asked for once. */
function closerLook(item) {
  const maps = h("div", { "aria-live": "polite" });
  const moments = [...item.peaks].sort((a, b) => b.value - a.value);
  const choice = h(
    "select",
    { "aria-label": "Moment to explain", hidden: !moments.length, onchange: show },
    moments.map((peak) => h("option", { value: peak.time }, `The peak of ${titleOf(peak.output)} at ${clock(peak.time)}`)),
  );
  item.explanations ??= new Map();

  async function show() {
    const time = choice.value || "0";
    maps.replaceChildren(busy("Drawing the memory maps. The first ones take longest…"));
    if (!item.explanations.has(time)) item.explanations.set(time, upload(`api/explain?time=${time}`, item.file));
    const drawn = await item.explanations.get(time).then(memoryMaps, (error) => {
      item.explanations.delete(time);
      return [failure(error.message, show)];
    });
    if (time === (choice.value || "0")) maps.replaceChildren(...drawn.filter(Boolean));
  }

  show();
  const reading = `The brighter a place, the more it ${IS_RANKER ? "raises the score" : "speaks for the choice"}.`;
  return h("section.look", {}, h("h3", {}, "Where it looked"), h("p.hint", {}, reading), choice, maps);
}

function memoryMaps({ overall, voters }) {
  const tile = ({ vote, values, overlay }, who) => {
    const output = vote ?? "score";
    const verdict = h("strong", {}, `${titleOf(output)} ${figure(values[output])}`);
    const caption = h("figcaption", { "--colour": colourOf(output) }, h("span.hint", {}, who), verdict);
    return h("figure.card", {}, h("img", { src: overlay, alt: `The memory map of ${who}` }), caption);
  };
  const votes = MODEL.outputs.map((output) => [output, voters.filter(({ vote }) => vote === output).length]);
  const ballot = votes
    .filter(([, count]) => count)
    .sort((a, b) => b[1] - a[1])
    .map(([output, count]) => h("span", { "--colour": colourOf(output) }, `${counted(count, "vote")} for ${output}`));
  return [
    voters.length && h("p.ballot", {}, ballot),
    h("div.maps", {}, tile(overall, "The whole model"), voters.map((voter, k) => tile(voter, `Voter ${k + 1}`))),
    !voters.length && !IS_RANKER && h("p.hint", {}, "Only a model trained with --method samnet has single voters."),
  ];
}

async function download() {
  const body = JSON.stringify({ rows: gallery.items.flatMap((item) => item.rows) });
  try {
    const response = await post("api/table", { body, headers: { "Content-Type": "application/json" } });
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: "crowdfeel.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    byId("errors").append(failure(error.message, download));
  }
}

function clear() {
  waiting.length = 0;
  working?.abort();
  gallery.clear();
  byId("errors").replaceChildren();
  byId("results").hidden = true;
  byId("choose").focus();
}

byId("choose").addEventListener("click", () => byId("files").click());
byId("download").addEventListener("click", download);
byId("clear").addEventListener("click", clear);
byId("files").addEventListener("change", ({ target }) => {
  enqueue([...target.files]);
  target.value = ""; // So that the same file can be chosen again.
});
addEventListener("paste", (event) => enqueue([...event.clipboardData.files]));

// The whole window takes a drop. One that missed the box would otherwise replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") enqueue([...event.dataTransfer.files]);
  });
}
