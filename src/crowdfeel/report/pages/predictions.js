const { max, mean, min } = DATA.overview;

if (!mean) {
  byId("average").append("No item has a prediction.");
} else if (IS_RANKER) {
  const scores = Object.entries({ highest: max, average: mean, lowest: min });
  byId("average").append(...scores.map(([title, { score }]) => prediction({ score }, { title })));
} else {
  byId("average").append(prediction(mean));
}

// The thumbnails come apart from the data: the items' in order, and then those of their peaks.
const holders = [...DATA.items, ...DATA.items.flatMap((item) => item.peaks)];
[...byId("thumbnails").children].forEach(({ value }, place) => (holders[place].thumbnail = value || null));
new Gallery(byId("gallery")).add(DATA.items);
