// What the model predicts, and how each of its values is written. See report/scales.py.

const MODEL = DATA.model;
const SCALES = MODEL.scales;
const IS_RANKER = MODEL.kind === "score";
const SHARES = SCALES.filter((scale) => scale.is_share);

const scaleOf = (output) => SCALES.find(({ name }) => name === output);

for (const scale of SCALES) scale.figure = scale.is_share ? percent : numberFormat(scale.decimals);

/** Write how far something moves a value. A share moves by points. */
function amount(scale, change) {
  const size = Math.abs(change);
  return scale.is_share ? counted(Math.round(100 * size), "point") : scale.figure(size);
}

function interval(row, { name, figure }) {
  const low = row[`${name}_low`];
  return low == null ? null : `${figure(low)} to ${figure(row[`${name}_high`])}`;
}

/** The output that a row is mostly about: its largest share, or else the first score. */
function leading(row) {
  const first = SCALES.find(({ name }) => row[name] != null);
  return SHARES.reduce((a, b) => (row[b.name] > row[a.name] ? b : a), first);
}
