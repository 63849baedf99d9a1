// An item as a card: its picture, its name, its warnings and its prediction.

const FAILURES = { unreadable: "unreadable", no_face: "no face" };

const isOk = (row) => row.status === "ok";
const isVideo = (item) => item.rows.length > 1;

/** Add what sorting and filtering need. A video counts as the mean of its frames. */
function summarised(item) {
  const good = item.rows.filter(isOk);
  const columns = Object.keys(good[0] ?? {}).filter((column) => typeof good[0][column] === "number");
  const average = (column) => good.reduce((sum, row) => sum + row[column], 0) / good.length;
  const count = (status) => item.rows.filter((row) => row.status === status).length;
  return {
    peaks: [],
    reasons: [],
    ...item,
    mean: good.length ? Object.fromEntries(columns.map((column) => [column, average(column)])) : null,
    unfamiliar: good.filter((row) => row.unfamiliar).length,
    failures: Object.fromEntries(Object.keys(FAILURES).map((status) => [status, count(status)])),
    ...item.summary,
  };
}

function badges(item) {
  const badge = (kind, text, count, title) =>
    count > 0 &&
    h(`span.badge.${kind}`, { title }, isVideo(item) ? `${text}: ${counted(count, "moment")}` : text);
  return [
    badge("unfamiliar", "unfamiliar", item.unfamiliar, "Unlike the items that the model learned from"),
    ...Object.entries(FAILURES).map(([status, text]) => badge("failed", text, item.failures[status])),
  ];
}

/** `options` go to `prediction` or to `curves`, but for the controls in `actions`. */
function card(item, { actions, ...options } = {}) {
  const drawsCurves = isVideo(item) && item.mean && !options.full;
  const time = !isVideo(item) && item.rows[0]?.time;
  const thumbnail = item.thumbnail ?? (!drawsCurves && item.peaks[0]?.thumbnail);
  const kind = drawsCurves ? ".video" : item.mean ? "" : ".blank";
  const about = item.mean && (options.marked ?? leading(item.mean));
  const reasons = about && reasonList(item.reasons, about);
  return h(
    `article.card${kind}`,
    { tabindex: -1 },
    thumbnail && !drawsCurves && h("img.picture", { src: thumbnail, alt: "" }),
    h(
      "div.body",
      {},
      h(
        "div.title",
        {},
        h("span.rank", { hidden: true }),
        thumbnail && drawsCurves && h("img", { src: thumbnail, alt: "" }),
        h("h3", {}, item.name.split(/(?<=[/\\_])/).flatMap((part) => [part, h("wbr")])),
        time > 0 && h("span.hint", {}, `at ${clock(time)}`),
        badges(item),
      ),
      item.problem && h("p.problem", {}, item.problem[0].toUpperCase(), item.problem.slice(1)),
      isVideo(item) && options.full && h("p.hint", {}, "The average over time"),
      drawsCurves ? curves(item, options) : item.mean && prediction(item.mean, { ...options, truth: item.truth }),
      reasons && h("div.why", {}, h("h4", {}, `What moves ${about.title}`), reasons),
      item.note && h("p.hint", {}, item.note),
      actions && h("div.actions", {}, actions),
    ),
  );
}
