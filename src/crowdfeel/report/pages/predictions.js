const { max, mean, min } = DATA.overview;

if (!mean) {
  byId("average").append("No item has a prediction.");
} else if (IS_RANKER) {
  const scores = Object.entries({ highest: max, average: mean, lowest: min });
  byId("average").append(...scores.map(([title, { score }]) => prediction({ score }, { title })));
} else {
  byId("average").append(prediction(mean));
}
new Gallery(byId("gallery")).add(DATA.items);
