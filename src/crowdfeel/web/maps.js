// What in a picture raises and lowers an answer, for `lookCloser`.

/** Return what draws a moment of this item into a view. Each moment is asked for once. */
function mapsOf(item) {
  item.explanations ??= new Map();
  let latest;

  async function draw(view, moment, scale) {
    const time = moment.time ?? 0;
    const mine = (latest = {});
    const beside = (picture, reasons = moment.reasons) =>
      h("div.mapped", {}, picture, card({ ...moment, thumbnail: null, reasons }, { full: true, marked: scale }));
    const plain = (note) => beside(h("figure.map", {}, moment.thumbnail && h("img", { src: moment.thumbnail, alt: "" }), note));
    if (!item.explanations.has(time)) item.explanations.set(time, upload("api/explain", { time }, item.file));
    view.replaceChildren(plain(busy("Drawing the map…")));
    const drawn = await item.explanations.get(time).then(
      (found) => [beside(mapFigure(found, scale), found.reasons), voterMaps(found.voters)],
      (error) => {
        item.explanations.delete(time);
        return [plain(failure(error, () => draw(view, moment, scale)))];
      },
    );
    if (mine === latest) view.replaceChildren(...drawn.filter(Boolean));
  }
  return draw;
}

function mapFigure({ maps, readings }, scale) {
  const { raises, lowers } = DATA.map_key;
  return h(
    "figure.map",
    {},
    h("img", { src: maps[scale.name], alt: `The map of ${scale.title}` }),
    h(
      "figcaption",
      {},
      h("span.ramp", { "--lowers": lowers, "--raises": raises }),
      h("span.ends", {}, h("span", {}, `Lowers ${scale.title}`), h("span", {}, `Raises ${scale.title}`)),
      h("p", {}, readings[scale.name]),
    ),
  );
}

function voterMaps(voters) {
  if (!voters.length) return null;
  const tile = ({ vote, values, overlay }, place) => {
    const who = `Voter ${place + 1}`;
    const verdict = h("strong", {}, `${vote} ${percent(values[vote])}`);
    const caption = h("figcaption", { "--colour": scaleOf(vote).colour }, h("span.hint", {}, who), verdict);
    return h("figure.card", {}, h("img", { src: overlay, alt: `The map of ${who}` }), caption);
  };
  const ballot = SCALES.map((scale) => ({ ...scale, count: voters.filter(({ vote }) => vote === scale.name).length }))
    .filter(({ count }) => count)
    .sort((a, b) => b.count - a.count)
    .map(({ title, colour, count }) => h("span", { "--colour": colour }, `${counted(count, "vote")} for ${title}`));
  return h(
    "section.voters",
    {},
    h("h3", {}, "The simulated voters"),
    h("p.hint", {}, DATA.map_key.voters),
    h("p.ballot", {}, ballot),
    h("div.tiles", {}, voters.map(tile)),
  );
}
