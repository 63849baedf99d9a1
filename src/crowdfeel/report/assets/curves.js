// A video as one lane for each output, with its peaks' frames, and a cursor that reads them all.

/** `marked` is the scale to stress. `onPeak(peak)` is called when a peak's frame is chosen. */
function curves(item, { marked, onPeak }) {
  const { rows } = item;
  const [start, end] = [rows[0].time, rows.at(-1).time];
  const across = (time) => (100 * (time - start)) / (end - start || 1);
  // Shares have one height, so that their lanes can be compared. Each score has its own.
  const ofShares = heights(rows, SHARES, 0);
  const lanes = SCALES.map((scale) => lane(item, scale, across, scale.is_share ? ofShares : heights(rows, [scale]), onPeak));
  lanes[SCALES.indexOf(marked)]?.element.classList.add("marked");
  const moment = h("output");
  const slider = h("input", {
    type: "range",
    max: rows.length - 1,
    value: 0,
    "aria-label": "Moment in the video",
    oninput: () => show(slider.valueAsNumber),
  });
  const ends = h("span.ends", {}, h("span", {}, clock(start)), h("span", {}, clock(end)));
  const all = h(
    SCALES.length === 1 ? "div.curves.alone" : "div.curves",
    {},
    lanes.map(({ element }) => element),
    h("div.lane.axis", {}, moment, h("div", {}, slider, ends)),
    disagreement(item.mean, marked ?? SCALES[0]),
  );

  function show(place) {
    const row = rows[place];
    const remark = isOk(row) ? row.unfamiliar && "unfamiliar" : FAILURES[row.status];
    slider.value = place;
    moment.textContent = `At ${clock(row.time)}${remark ? `, ${remark}` : ""}`;
    slider.setAttribute("aria-valuetext", moment.textContent);
    all.style.setProperty("--cursor", `${across(row.time)}%`);
    for (const { scale, now } of lanes) {
      now.textContent = `${isOk(row) ? scale.figure(row[scale.name]) : "–"} at ${clock(row.time)}`;
    }
  }

  for (const { plot } of lanes) {
    plot.addEventListener("pointermove", (event) => {
      const { left, width } = plot.getBoundingClientRect();
      const distance = (place) => Math.abs(across(rows[place].time) - (100 * (event.clientX - left)) / width);
      show(rows.reduce((best, _, place) => (distance(place) < distance(best) ? place : best), 0));
    });
  }
  show(0);
  return all;
}

/** Find the span that these curves and their bands take, and how far down a lane a value lies. */
function heights(rows, scales, low = Infinity) {
  let high = -Infinity;
  for (const row of rows.filter(isOk)) {
    for (const { name } of scales) {
      low = Math.min(low, row[`${name}_low`] ?? row[name]);
      high = Math.max(high, row[`${name}_high`] ?? row[name]);
    }
  }
  return { low, high, down: (value) => 98 - (94 * (value - low)) / (high - low || 1) };
}

function lane(item, scale, across, { low, high, down }, onPeak) {
  const { name, figure } = scale;
  const point = (row, end) => `${across(row.time).toFixed(2)},${down(row[name + end] ?? row[name]).toFixed(1)}`;
  const through = (run, end = "") => run.map((row) => point(row, end)).join("L");
  const runs = unbrokenRuns(item.rows);
  // "h0" leaves a dot where a run is a single frame.
  const line = runs.map((run) => `M${through(run)}h0`);
  const band = runs.map((run) => `M${through(run, "_high")}L${through(run.toReversed(), "_low")}Z`);
  const peaks = item.peaks.filter((peak) => peak.output === name);
  const plot = h(
    "div.plot",
    {},
    h(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
      h("path.band", { d: band.join("") }),
      h("path.line", { d: line.join("") }),
    ),
    !scale.is_share && [low, high].map((end) => h("span.tick", { "--y": `${down(end)}%` }, figure(end))),
    peaks.map((peak) => h("span.summit", { "--x": `${across(peak.time)}%`, "--y": `${down(peak.value)}%` })),
  );
  const now = h("span.now");
  const average = h("span", {}, h("span.value", {}, figure(item.mean[name])), " on average");
  const element = h(
    "div.lane",
    { "--colour": scale.colour },
    h("div.reading", {}, h("span.label", {}, scale.title), average, now),
    plot,
    h("div.peaks", {}, peaks.length ? peaks.map((peak) => peakFrame(peak, scale, onPeak)) : h("p.hint", {}, "No moment stands out")),
  );
  return { scale, element, plot, now };
}

function peakFrame(peak, scale, onPeak) {
  const caption = h("span", {}, h("strong", {}, `Peak of ${scale.figure(peak.value)}`), ` at ${clock(peak.time)}`);
  const frame = peak.thumbnail && h("img", { src: peak.thumbnail, alt: scale.title });
  const button = h("button.peak", { onclick: () => onPeak?.(peak) }, frame, caption);
  return h("div", {}, button, SCALES.length === 1 && reasonList(peak.reasons, scale));
}

/** Frames without a prediction leave a gap in a curve, never a made-up line. */
function unbrokenRuns(rows) {
  const runs = [[]];
  for (const row of rows) {
    if (isOk(row)) runs.at(-1).push(row);
    else runs.push([]);
  }
  return runs.filter((run) => run.length);
}
