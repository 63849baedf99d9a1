// The report of predictions: its overview, its shortlists and its gallery.

const CARDS_AT_ONCE = 48;

function overview({ max, mean, min }) {
  if (!mean) return "No item has a prediction.";
  if (SCALES.length > 1) return prediction(mean, { marked: SHARES.length ? leading(mean) : null });
  const rows = Object.entries({ highest: max, average: mean, lowest: min });
  return barTable(rows.map(([title, row]) => bar(row, SCALES[0], { title })));
}

byId("average").append(overview(DATA.overview));

byId("quality")?.addEventListener("change", ({ target }) => {
  document.querySelectorAll(".of-one-score").forEach((list, place) => (list.hidden = place !== target.selectedIndex));
});

// The thumbnails come apart from the data: the items' in order, and then those of their peaks.
const holders = [...DATA.items, ...DATA.items.flatMap((item) => item.peaks)];
[...byId("thumbnails").children].forEach(({ value }, place) => (holders[place].thumbnail = value || null));
new Gallery(byId("gallery"), { cardsAtOnce: CARDS_AT_ONCE, leftOut: DATA.left_out }).add(DATA.items);
