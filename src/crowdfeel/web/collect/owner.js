// The owner's page. It asks for the study's status every few seconds, and redraws what has changed.

const POLL_MS = 2000;
const UNIT = DESIGN.kind === "trace" ? "video" : "picture";
const TITLES = [...document.querySelectorAll("thead th")].map((heading) => heading.textContent);

let shownRound;
let asked = 0;

function showProgress({ answers, items, judged, wanted, progress, people, gone }) {
  const counting = people.filter((person) => person.answers && !person.is_left_out).length;
  const who = counting === 1 ? "1 person" : `${counting.toLocaleString("en")} people`;
  const aim = wanted ? ` That is ${percent(progress)} of the ${wanted} for each that you asked for.` : "";
  byId("progress").value = progress;
  put(byId("counts"), `${counted(answers, "answer")} from ${who}, on ${judged.toLocaleString("en")} of ${counted(items, UNIT)}.${aim}`);
  const names = `${gone.slice(0, 5).join(", ")}${gone.length > 5 ? ", …" : ""}`;
  put(byId("gone"), gone.length ? `Not shown, as the file is gone, renamed, changed or damaged: ${names}` : "");
}

function agreementInWords({ value: agreement, reliability, if_doubled: doubled }) {
  if (agreement === null) return `It shows once several people have judged the same ${UNIT}s.`;
  if (DESIGN.kind === "pairs") {
    return `Of 100 choices, ${Math.round(50 + 50 * agreement)} follow the order that the other people give. Chance gives 50.`;
  }
  const extent = ["no more than by chance", "a little", "fairly well", "well"][[0.05, 0.25, 0.55].filter((least) => agreement >= least).length];
  const figure = `People agree ${extent}: ${agreement.toFixed(2)}, where 0 is chance and 1 is always (Krippendorff's alpha).`;
  if (agreement < 0.05) return `${figure} Check that the question is clear, and look at the people below.`;
  if (reliability === null) return figure;
  return `${figure} So far, an estimated ${percent(reliability)} of the differences between the pictures' averages is real, and the rest is noise. Twice as many people would make it ${percent(doubled)}.`;
}

function trainingInWords(learned) {
  if (!learned) return "This study runs with --no-train. Give its folder to crowdfeel train.";
  if (learned.missing) {
    return `Training starts after ${counted(learned.missing, DESIGN.kind === "trace" ? "more traced second" : "more judged picture")}.`;
  }
  if (learned.problem) return `${learned.problem} It will try again when there are new answers.`;
  if (!learned.answers) return "The first model is being trained…";
  const newer = learned.shortlists ? "A newer one is on its way…" : "Its shortlist and report are on their way…";
  return `This model learned from ${counted(learned.answers, "answer")}. ${learned.is_training ? newer : "It is up to date."}`;
}

function showModel({ learned, answers }) {
  const found = learned && !learned.missing ? learned : {};
  put(byId("training"), trainingInWords(learned));
  for (const link of byId("downloads").children) {
    link.href = `${LINK}/${link.dataset.file}`;
    link.hidden = ![...(found.files ?? []), answers && "judgements.csv"].includes(link.dataset.file);
  }
  put(byId("verdict"), found.verdict ?? "");
  put(byId("details"), found.details ?? "");
  const { shortlists = [], round } = found;
  byId("shortlists").hidden = !shortlists.length;
  if (!shortlists.length || round === shownRound) return;
  shownRound = round;
  const chosen = byId("output").selectedOptions[0]?.text;
  byId("output").replaceChildren(...shortlists.map(([title, file]) => new Option(title, file, false, title === chosen)));
  byId("output").closest("p").hidden = shortlists.length < 2 && DESIGN.kind !== "trace";
  showShortlist();
}

async function showShortlist() {
  const file = byId("output").value;
  const html = await call(file).catch(() => (shownRound = null));
  // The server rendered it, with every name escaped.
  if (html && file === byId("output").value) byId("shortlist").innerHTML = html;
}

function showPerson({ number, name, is_left_out: isLeftOut, answers, skips, seconds, repeats, alike, agreement }) {
  const figures = [answers, skips, seconds && `${seconds.toFixed(1)} s`, repeats ? `${alike} of ${repeats}` : null, agreement?.toFixed(2)];
  const row =
    byId("people").children[number] ??
    byId("people").appendChild(
      h("tr", {}, h("th", {}, h("bdi", {}, name)), figures.map((_, k) => h("td", { "data-title": TITLES[k + 1] })), h("td", {}, h("button"))),
    );
  figures.forEach((figure, place) => put(row.cells[place + 1], `${figure ?? "–"}`));
  row.classList.toggle("out", isLeftOut);
  put(row.querySelector("button"), isLeftOut ? "Bring back" : "Leave out");
  row.querySelector("button").onclick = (event) => event.detail < 2 && update(`people/${number}`, { is_left_out: !isLeftOut });
}

async function update(path = "status", body = undefined) {
  const turn = ++asked;
  try {
    const status = await call(path, body);
    if (turn !== asked) return;
    complain(status.problem ?? "");
    showProgress(status);
    const about = (place) => (DESIGN.questions.length > 1 ? `${DESIGN.questions[place].text}\n` : "");
    put(byId("agreement"), status.agreement.map((own, place) => about(place) + agreementInWords(own)).join("\n\n"));
    showModel(status);
    status.people.forEach(showPerson);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    complain(`${error.message} What you see may be out of date.`);
  }
}

byId("link").value = new URL(`../judge/${DATA.judge}`, location.origin + LINK);
byId("link").addEventListener("focus", (event) => event.target.select());
byId("output").addEventListener("change", showShortlist);
for (;;) {
  if (!document.hidden || !asked) await update();
  await pause(POLL_MS);
}
