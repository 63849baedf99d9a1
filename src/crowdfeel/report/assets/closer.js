// One item in full, at a moment and for an output that the reader picks.

/** Return a video's moments as items of their own: its peaks, and with `all` every other frame. */
function momentsOf(item, all) {
  const at = (time, more) => summarised({ name: item.name, time, rows: [item.rows.find((row) => row.time === time)], ...more });
  const peaks = item.peaks.map((peak) => {
    const title = `The peak of ${scaleOf(peak.output).title}, at ${clock(peak.time)}`;
    return at(peak.time, { title, peak, thumbnail: peak.thumbnail, reasons: peak.reasons });
  });
  const frames = all ? item.rows.filter(isOk).map(({ time }) => at(time, { title: `At ${clock(time)}` })) : [];
  return [...peaks, ...frames];
}

/**
 * Open the dialog on the scale that is `marked`, or on a `peak`.
 * `maps(item)` may return what draws a moment with its map, in place of the plain card.
 */
function lookCloser(item, { peak, marked = leading(item.mean), maps }) {
  const drawMap = maps?.(item);
  const overall = { ...item, title: "The average over time" };
  const moments = isVideo(item) ? [...(drawMap ? [] : [overall]), ...momentsOf(item, drawMap)] : [item];
  const select = (choices, onchange) => h("select", { onchange }, choices.map(({ title }) => h("option", {}, title)));
  const output = select(SCALES, show);
  const moment = select(moments, followPeak);
  const view = h("div.view", { tabindex: -1 });

  function followPeak() {
    const { peak: chosen } = moments[moment.selectedIndex];
    if (chosen) output.selectedIndex = SCALES.indexOf(scaleOf(chosen.output));
    show();
  }

  function show() {
    const [shown, scale] = [moments[moment.selectedIndex], SCALES[output.selectedIndex]];
    if (drawMap) drawMap(view, shown, scale);
    else view.replaceChildren(h("div.single", {}, card(shown, { full: true, marked: scale })));
  }

  // A map is of one frame, so it starts where the output is highest.
  const own = item.peaks.filter((each) => each.output === marked.name).toSorted((a, b) => b.value - a.value);
  const first = peak ?? (drawMap && own[0]);
  moment.selectedIndex = Math.max(0, moments.findIndex((each) => first && each.peak === first));
  output.selectedIndex = SCALES.indexOf(marked);
  followPeak();
  const choices = [
    moments.length > 1 && labelled("Moment", moment),
    SCALES.length > 1 && labelled(IS_RANKER ? "Score" : "Label", output),
  ];
  openDialog("A closer look", choices.some(Boolean) && h("div.controls", {}, choices), view);
}
