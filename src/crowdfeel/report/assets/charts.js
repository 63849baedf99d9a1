// One row of results as bars. Every bar has its name and figure, so colour is never the only cue.

const MOST_SHARES_ON_A_CARD = 10;

/** Return how far along its track a value lies. */
function along({ low, high }, value) {
  return `${100 * Math.min(1, Math.max(0, (value - low) / (high - low || 1)))}%`;
}

/** A score means nothing without the ends of its scale, so they stand on either side. */
function track(row, scale, truth) {
  const span = interval(row, scale);
  const place = (end = "") => along(scale, row[scale.name + end]);
  const bar = h(
    "span.track",
    { title: span && `90% interval: ${span}` },
    h("span.fill", { "--to": place(), "--colour": scale.colour }),
    span && h("span.whisker", { "--from": place("_low"), "--to": place("_high") }),
    truth != null && h("span.truth", { "--at": along(scale, truth) }),
  );
  const end = (value) => h("span", {}, scale.figure(value));
  return scale.is_share ? bar : h("span.scale", { role: "cell" }, end(scale.low), bar, end(scale.high));
}

/** Of many shares, a card has room for the largest and the one that is `marked`. Return the others. */
function smallerShares(row, truthOf, marked) {
  const weight = (scale) => (scale === marked ? Infinity : Math.max(row[scale.name], truthOf(scale) ?? 0));
  return SHARES.toSorted((a, b) => weight(b) - weight(a)).slice(MOST_SHARES_ON_A_CARD);
}

/**
 * Draw a row's values. `truth` lists what people said, `marked` is the scale to stress, and
 * `full` adds the intervals in figures and leaves no label out.
 */
function prediction(row, { truth, full, marked = leading(row) } = {}) {
  const truthOf = (scale) => truth?.[SCALES.indexOf(scale)];
  const given = SCALES.filter(({ name }) => row[name] != null);
  const smaller = full ? [] : smallerShares(row, truthOf, marked);
  const shown = given.filter((scale) => !smaller.includes(scale));
  const aside = (scale) => (truth ? truthOf(scale) != null && scale.figure(truthOf(scale)) : full && interval(row, scale));
  const bars = shown.map((scale) => bar(row, scale, { truth: truthOf(scale), aside: aside(scale), marked }));
  if (shown.some(aside)) {
    const head = (kind, text) => h(`span.${kind}`, { role: "columnheader" }, text);
    bars.unshift(h("div.bar.heads", { role: "row" }, head("value", "model"), head("aside", truth ? "people" : "9 times in 10")));
  }
  const hidden = given.length - shown.length;
  const likely = IS_RANKER && !full && marked && interval(row, marked);
  return h(
    "div",
    {},
    barTable(bars),
    hidden > 0 && h("p.hint", {}, `and ${counted(hidden, "smaller share")}`),
    likely && h("p.hint", {}, `Likely ${likely}${onScore(marked)}`),
    disagreement(row, marked),
  );
}

function barTable(bars) {
  return h(SCALES.length === 1 ? "div.bars.alone" : "div.bars", { role: "table", "aria-label": "Prediction" }, bars);
}

function bar(row, scale, { truth, aside, marked, title = scale.title }) {
  return h(
    scale === marked ? "div.bar.marked" : "div.bar",
    { role: "row" },
    h("span.label", { role: "rowheader" }, title),
    track(row, scale, truth),
    h("span.value", { role: "cell" }, scale.figure(row[scale.name])),
    aside && h("span.aside", { role: "cell" }, aside),
  );
}

/** Each of several scores has a disagreement of its own. */
function disagreement(row, scale) {
  const value = row.disagreement ?? row[`${scale?.name}_disagreement`];
  if (value == null) return null;
  const text = IS_RANKER ? `Raters differ by about ${scale.figure(value)}${onScore(scale)}` : `Two voters differ ${percent(value)} of the time`;
  return h("p.hint", {}, text);
}

const onScore = ({ title }) => (SCALES.length > 1 ? ` on ${title}` : "");

/** List what raises and what lowers one output. */
function reasonList(reasons, scale) {
  const isVisible = (effect) => amount(scale, effect) !== amount(scale, 0);
  const own = reasons.filter(({ output, effect }) => output === scale.name && isVisible(effect));
  const line = ({ reason, effect }) =>
    h(effect > 0 ? "li.raises" : "li.lowers", {}, h("span", {}, reason), " ", h("span.aside", {}, effect > 0 ? "+" : "−", amount(scale, effect)));
  return own.length > 0 && h("ul.reasons", { "aria-label": `Reasons for ${scale.title}` }, own.map(line));
}

/** Say in a sentence where two items differ most. Each gap counts against its own scale. */
function difference(first, second) {
  const gap = ({ name, low, high }) => (first.mean[name] - second.mean[name]) / (high - low || 1);
  const scale = SCALES.reduce((a, b) => (Math.abs(gap(b)) > Math.abs(gap(a)) ? b : a));
  const [higher, lower] = gap(scale) >= 0 ? [first, second] : [second, first];
  const [high, low] = [higher, lower].map(({ mean }) => scale.figure(mean[scale.name]));
  if (high === low) return "The model sees no difference between these two.";
  // As on the shortlist: see `chances_ahead` in report/shortlist.py.
  const margin = ({ mean }) => {
    const [low, value, high] = ["_low", "", "_high"].map((end) => mean[scale.name + end]);
    return low == null ? (scale.margin ?? NaN) : Math.max(value - low, high - value);
  };
  const isClear = higher.mean[scale.name] - lower.mean[scale.name] >= Math.hypot(margin(higher), margin(lower));
  return [
    `${SCALES.length === 1 ? "On" : "They differ most on"} ${scale.title}:`,
    `${high} for ${higher.name}, against ${low} for ${lower.name}.`,
    isClear ? "That is a clear lead." : "That gap may be noise.",
  ].join(" ");
}
