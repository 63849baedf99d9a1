// A video as one lane for each output, with its peaks' frames, and a cursor that reads them all.

function curves(item) {
  const { rows } = item;
  const [start, end] = [rows[0].time, rows.at(-1).time];
  const across = (time) => (100 * (time - start)) / (end - start || 1);
  const scale = verticalScale(rows);
  const lanes = MODEL.outputs.map((output) => lane(item, output, across, scale));
  const moment = h("output");
  const slider = h("input", {
    type: "range",
    max: rows.length - 1,
    value: 0,
    "aria-label": "Moment in the video",
    oninput: () => show(slider.valueAsNumber),
  });
  const whole = h(
    IS_RANKER ? "div.curves.score" : "div.curves",
    {},
    lanes.map(({ element }) => element),
    h("div.lane.axis", {}, moment, h("div", {}, slider, h("span.ends", {}, h("span", {}, clock(start)), h("span", {}, clock(end))))),
  );

  function show(place) {
    const row = rows[place];
    const remark = row.status === "ok" ? row.unfamiliar && "unfamiliar" : FAILURES[row.status];
    slider.value = place;
    moment.textContent = `At ${clock(row.time)}${remark ? `, ${remark}` : ""}`;
    slider.setAttribute("aria-valuetext", moment.textContent);
    whole.style.setProperty("--cursor", `${across(row.time)}%`);
    for (const { output, value } of lanes) {
      const when = IS_RANKER ? [h("span.aside", {}, ` at ${clock(row.time)}`)] : [];
      value.replaceChildren(row[output] == null ? "–" : figure(row[output]), ...when);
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
  return whole;
}

/** All lanes share one scale, so that their heights can be compared. */
function verticalScale(rows) {
  let [low, high] = [IS_RANKER ? Infinity : 0, -Infinity];
  for (const row of rows.filter(isOk)) {
    for (const output of MODEL.outputs) {
      low = Math.min(low, row[`${output}_low`] ?? row[output]);
      high = Math.max(high, row[`${output}_high`] ?? row[output]);
    }
  }
  return { low, high, down: (value) => 98 - (94 * (value - low)) / (high - low || 1) };
}

function lane(item, output, across, { low, high, down }) {
  const point = (row, column) => `${across(row.time).toFixed(2)},${down(row[column] ?? row[output]).toFixed(1)}`;
  const through = (run, column) => run.map((row) => point(row, column)).join("L");
  const runs = unbrokenRuns(item.rows);
  // "h0" leaves a dot where a run is a single frame.
  const line = runs.map((run) => `M${through(run, output)}h0`);
  const band = runs.map((run) => `M${through(run, `${output}_high`)}L${through([...run].reverse(), `${output}_low`)}Z`);
  const peaks = item.peaks.filter((peak) => peak.output === output);
  const value = h("span.value");
  const plot = h(
    "div.plot",
    {},
    h(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
      h("path.band", { d: band.join("") }),
      h("path.line", { d: line.join("") }),
    ),
    IS_RANKER && [low, high].map((end) => h("span.tick", { "--y": `${down(end)}%` }, figure(end))),
    peaks.map((peak) => h("span.summit", { "--x": `${across(peak.time)}%`, "--y": `${down(peak.value)}%` })),
  );
  const frames = peaks.map((peak) =>
    h(
      "figure.peak",
      {},
      peak.thumbnail && h("img", { src: peak.thumbnail, alt: `The frame at a peak of ${titleOf(output)}` }),
      h("figcaption", {}, h("strong", {}, IS_RANKER ? `Peak of ${figure(peak.value)}` : figure(peak.value)), ` at ${clock(peak.time)}`),
    ),
  );
  const name = h("div.reading", {}, h("span.label", {}, titleOf(output)), value);
  const element = h("div.lane", { "--colour": colourOf(output) }, name, plot, h("div.peaks", {}, frames));
  return { output, element, plot, value };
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
