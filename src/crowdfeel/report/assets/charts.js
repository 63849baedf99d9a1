// One row of results as bars. Every bar has its name and figure, so colour is never the only cue.

const MOST_BARS_ON_A_CARD = 10;

/** Return how far along its track a value lies. */
function along(value) {
  const [low, high] = IS_RANKER ? MODEL.range : [0, 1];
  return `${100 * Math.min(1, Math.max(0, (value - low) / (high - low || 1)))}%`;
}

function interval(row, output) {
  const low = row[`${output}_low`];
  return low == null ? null : `${figure(low)} to ${figure(row[`${output}_high`])}`;
}

function track(row, output, truth) {
  const span = interval(row, output);
  return h(
    "span.track",
    { title: span && `90% interval: ${span}` },
    h("span.fill", { "--to": along(row[output]), "--colour": colourOf(output) }),
    span && h("span.whisker", { "--from": along(row[`${output}_low`]), "--to": along(row[`${output}_high`]) }),
    truth != null && h("span.truth", { "--at": along(truth) }),
  );
}

/**
 * Draw a row's values. `truth` lists what people said, `marked` is an output to stress, and
 * `full` adds the intervals in figures and leaves no label out. `title` renames a score.
 */
function prediction(row, { truth, marked, full, title } = {}) {
  const truthOf = (output) => truth?.[MODEL.outputs.indexOf(output)];
  const weight = (output) => (output === marked ? Infinity : Math.max(row[output], truthOf(output) ?? 0));
  const largest = [...MODEL.outputs].sort((a, b) => weight(b) - weight(a));
  const shown = new Set(full ? largest : largest.slice(0, MOST_BARS_ON_A_CARD));
  const stressed = marked ?? MODEL.outputs.reduce((a, b) => (row[b] > row[a] ? b : a));
  const aside = (output) => (truth ? figure(truthOf(output)) : full && interval(row, output));
  const bars = MODEL.outputs.filter((output) => shown.has(output)).map((output) =>
    h(
      output === stressed ? "div.bar.marked" : "div.bar",
      { role: "row" },
      h("span.label", { role: "rowheader", title: titleOf(output) }, title ?? titleOf(output)),
      track(row, output, truthOf(output)),
      h("span.value", { role: "cell" }, figure(row[output])),
      aside(output) && h("span.aside", { role: "cell" }, aside(output)),
    ),
  );
  const head = (kind, text) => h(`span.${kind}`, { role: "columnheader" }, text);
  if (aside(largest[0])) {
    bars.unshift(h("div.bar.heads", { role: "row" }, head("value", "model"), head("aside", truth ? "people" : "90% interval")));
  }
  const hidden = largest.length - shown.size;
  return h(
    "div",
    {},
    h(IS_RANKER ? "div.bars.score" : "div.bars", { role: "table", "aria-label": "Prediction" }, bars),
    hidden > 0 && h("p.hint", {}, `and ${counted(hidden, "smaller share")}`),
    IS_RANKER && !full && interval(row, "score") && h("p.hint", {}, `Likely ${interval(row, "score")}`),
    disagreement(row),
  );
}

function disagreement(row) {
  if (row.disagreement == null) return null;
  const text = IS_RANKER
    ? `Raters differ by about ${figure(row.disagreement)}`
    : `Two voters differ ${percent(row.disagreement)} of the time`;
  return h("p.hint", {}, text);
}

/** Say in a sentence where two rows differ most. */
function difference(first, second) {
  const gap = (output) => first.mean[output] - second.mean[output];
  const output = MODEL.outputs.reduce((a, b) => (Math.abs(gap(b)) > Math.abs(gap(a)) ? b : a));
  const [higher, lower] = (gap(output) >= 0 ? [first, second] : [second, first]);
  const [high, low] = [higher.mean[output], lower.mean[output]].map(figure);
  if (high === low) return "The model sees no difference between these two.";
  const overlap = higher.mean[`${output}_low`] <= lower.mean[`${output}_high`];
  return [
    `${IS_RANKER ? "On" : "They differ most on"} ${titleOf(output)}:`,
    `${high} for ${higher.name}, against ${low} for ${lower.name}.`,
    overlap ? "The intervals overlap, so a real panel might not find the same." : "",
  ].join(" ");
}
