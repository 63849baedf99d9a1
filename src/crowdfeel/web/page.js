// The local page. Each file is a request of its own, so results show as they come.

/** Refusals that any other file would meet as well. */
const OF_THE_SERVER = [403, ANOTHER_MODEL, 503];

const gallery = new Gallery(byId("gallery"), { maps: mapsOf, onRemove: remove });
const waiting = [];
let working = null;
let lastKey = 0;

function addFiles(files) {
  if (files.length) enqueue([...files].map((file) => ({ key: (lastKey = Math.max(Date.now(), lastKey + 1)), file })));
}

/** Answer records that have only a `key` and a `file`, one after the other. */
async function enqueue(records) {
  waiting.push(...records);
  gallery.dropFilters(); // They would hide what has just been added.
  if (working) return;
  const done = [];
  while (waiting.length) {
    const record = waiting.shift();
    const more = waiting.length ? `, with ${waiting.length} more to go` : "";
    byId("status").replaceChildren(busy(`Looking at ${record.file.name}${more}…`));
    working = new AbortController();
    const answered = await answer(record, working.signal);
    if (answered) {
      await save([answered]);
      show([answered]);
      done.push(answered.item);
    }
  }
  working = null;
  const failed = done.filter((item) => !item.rows.every(isOk)).map(({ name }) => name);
  const named = `${failed.slice(0, 3).join(", ")}${failed.length > 3 ? " and others" : ""}`;
  const text = `${counted(failed.length, "file")} of ${done.length} failed: ${named}. The cards say why.`;
  byId("status").replaceChildren(failed.length ? h("p.notice", {}, text) : "");
}

/** Return the record with its item, or nothing if the work was stopped. */
async function answer({ key, file }, signal) {
  let item, copy;
  try {
    copy = await copyOf(file);
    [item] = (await upload("api/predict", { thumbnails: true }, copy, signal)).items;
  } catch (error) {
    if (signal.aborted) return null;
    if (await isOfTheServer(error)) return postpone({ key, file }, error);
    const problem = error.status ? error.message : "The connection broke while the server worked on it.";
    [item, copy] = [{ rows: [{ status: "unreadable" }], problem }, null];
  }
  // Browsers escape some signs in the name that they send, so the name is taken from the file.
  const rows = item.rows.map((row) => Object.assign({ item: null }, row, { item: file.name }));
  return { key, file: copy, model: DATA.model_id, item: { ...item, name: file.name, rows } };
}

async function isOfTheServer({ status }) {
  return status ? OF_THE_SERVER.includes(status) : fetch("health").then(() => false, () => true);
}

/** The file that met the fault goes last, in case it was the cause. */
async function postpone(record, error) {
  const left = [...waiting.splice(0), record];
  if (error.status === ANOTHER_MODEL) await save(left.filter(({ file }) => file.size <= DATA.limits.upload_bytes));
  byId("errors").append(failure(error, () => enqueue(left), `Not done: ${counted(left.length, "file")}.`));
}

function show(records) {
  gallery.add(records.map((record) => ({ ...record.item, key: record.key, file: record.file, record })));
  byId("results").hidden = !gallery.items.length;
}

function remove(items) {
  const records = items.map(({ record }) => record);
  const undo = async () => {
    await save(records); // What shows must outlive a reload.
    gallery.dropFilters();
    show(records);
    gallery.focusOn(records[0].key);
  };
  forget(records);
  gallery.remove(items);
  const text = `Removed ${items.length === 1 ? items[0].name : counted(items.length, "result")}.`;
  byId("undo").replaceChildren(message("offer", text, { Undo: undo, Dismiss: () => {} }));
  byId("results").hidden = !gallery.items.length;
  if (!gallery.items.length) byId("undo").querySelector("button").focus();
}

function clear() {
  waiting.length = 0;
  working?.abort();
  byId("status").replaceChildren();
  byId("errors").replaceChildren();
  remove(gallery.items);
  inStore((store) => store.clear()); // Also what was kept from another model.
}

/** Results of another model cannot be drawn here, but their files can be answered anew. */
async function restore() {
  const records = await savedRecords();
  const isOwn = ({ model }) => model === DATA.model_id;
  const others = records.filter((record) => !isOwn(record));
  const files = others.filter(({ file }) => file);
  show(records.filter(isOwn));
  forget(others.filter(({ file }) => !file));
  if (!files.length) return;
  const text = `This browser has kept ${counted(files.length, "file")} from when the server had another model.`;
  byId("errors").append(message("offer", text, { "Ask this model": () => enqueue(files), Forget: () => forget(files) }));
}

/** A ranker's rows also get their item's rank on each score. */
function tableRows() {
  const ranks = new Map(gallery.items.map((item) => [item, {}]));
  for (const { name } of RANKED_SCALES) {
    for (const { item, rank } of ranked(gallery.items, name)) ranks.get(item)[SCALES.length > 1 ? `${name}_rank` : "rank"] = rank;
  }
  return gallery.items.flatMap((item) => item.rows.map((row) => ({ ...row, ...ranks.get(item) })));
}

async function download() {
  const body = JSON.stringify({ rows: tableRows() });
  try {
    const response = await post("api/table", { body, headers: { "Content-Type": "application/json" } });
    // Without the byte order mark, Excel takes UTF-8 for the letters of its own region.
    const href = URL.createObjectURL(new Blob(["\ufeff", await response.blob()], { type: "text/csv" }));
    h("a", { href, download: "crowdfeel.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    byId("errors").append(failure(error, download));
  }
}

byId("choose").addEventListener("click", () => byId("files").click());
byId("download").addEventListener("click", download);
byId("clear").addEventListener("click", clear);
byId("files").addEventListener("change", ({ target }) => {
  addFiles(target.files);
  target.value = ""; // So that the same file can be chosen again.
});
addEventListener("paste", (event) => addFiles(event.clipboardData.files));
addEventListener("beforeunload", (event) => working && event.preventDefault());

// The whole window takes a drop. One that missed the box would otherwise replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") addFiles(event.dataTransfer.files);
  });
}

restore();
