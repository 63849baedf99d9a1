// What the model predicts, and how each of its values is written.

const MODEL = DATA.model;
const IS_RANKER = MODEL.kind === "score";

/** Write a share, or a score with as many decimals as the span of the training scores needs. */
function figure(value) {
  if (!IS_RANKER) return percent(value);
  const span = MODEL.range[1] - MODEL.range[0] || 1;
  return value.toFixed(Math.min(12, Math.max(0, 2 - Math.floor(Math.log10(span)))));
}

const titleOf = (output) => (IS_RANKER && MODEL.quality) || output;
const colourOf = (output) => MODEL.colours[MODEL.outputs.indexOf(output)];
