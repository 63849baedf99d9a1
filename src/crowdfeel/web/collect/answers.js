// The controls for each kind of question. Each takes the media and `send(answer)`, and returns the
// elements for the `stage` and the `answers`, and what a key does: `press(key)` is true if it did.

const MOST_BUTTONS = 11;
const TYPING_MS = 700;

const hint = (key) => h("kbd", { "aria-hidden": "true" }, `${key}`);
const framed = (medium) => h("div.frame", {}, medium);
const range = (low, high) => Array.from({ length: high - low + 1 }, (_, step) => low + step);

/** Return a `press` that takes typed numbers. It waits only where a further digit could follow. */
function numberKeys(numbers, take) {
  let typed = "";
  let waiting;
  const finish = () => {
    clearTimeout(waiting);
    if (numbers.map(String).includes(typed)) take(Number(typed));
    typed = "";
  };
  return (key) => {
    if (!/^[\d-]$/.test(key)) return typed !== "" && key === "Enter" && (finish(), true);
    clearTimeout(waiting);
    typed += key;
    if (numbers.map(String).some((each) => each.startsWith(typed) && each !== typed)) waiting = setTimeout(finish, TYPING_MS);
    else finish();
    return true;
  };
}

function choices([picture], send) {
  const ticked = () => buttons.flatMap((button, place) => (button.ariaPressed === "true" ? [place] : []));
  const next = h("button.primary", { onclick: () => send(ticked()) }, "None of these");
  const choose = (place) => {
    if (!DESIGN.multiple) return send([place]);
    buttons[place].ariaPressed = `${!ticked().includes(place)}`;
    next.textContent = ticked().length ? "Next" : "None of these";
  };
  const buttons = DESIGN.choices.map((label, place) =>
    h("button", { onclick: () => choose(place), "aria-pressed": DESIGN.multiple && "false" }, hint(place + 1), ` ${label}`),
  );
  const typing = numberKeys(range(1, buttons.length), (number) => choose(number - 1));
  return {
    stage: [framed(picture)],
    answers: [DESIGN.multiple && h("p.hint", {}, "Choose all that apply."), h("div.options", {}, buttons), DESIGN.multiple && next],
    press: (key) => typing(key) || (DESIGN.multiple && key === "Enter" && (next.click(), true)),
  };
}

function scale([picture], send) {
  const steps = range(...DESIGN.scale);
  const ratings = DESIGN.questions.map(() => null);
  const isAlone = ratings.length === 1;
  const hasSlider = steps.length > MOST_BUTTONS;
  const next = h("button.primary", { disabled: "", onclick: () => send(ratings) }, "Next");
  let current = 0;

  function rate(place, rating) {
    ratings[place] = rating;
    if (isAlone && !hasSlider) return send(ratings);
    for (const button of rows[place].querySelectorAll("button")) button.ariaPressed = `${button.value === `${rating}`}`;
    for (const each of rows[place].querySelectorAll("input, output")) each.value = each.ariaValueText = rating;
    next.disabled = ratings.includes(null);
    current = next.disabled ? ratings.indexOf(null) : (place + 1) % ratings.length;
    rows.forEach((row, own) => row.classList.toggle("current", own === current));
  }

  function control(place, label) {
    if (!hasSlider) return steps.map((step) => h("button", { value: step, onclick: () => rate(place, step) }, `${step}`));
    // A tap on the middle, where the slider rests, changes nothing and is an answer all the same.
    const slide = (event) => rate(place, event.target.valueAsNumber);
    const bounds = { type: "range", min: steps[0], max: steps.at(-1), "aria-label": label };
    return [h("input", { ...bounds, oninput: slide, onpointerup: slide }), h("output")];
  }

  const rows = DESIGN.questions.map(({ text, ends }, place) =>
    h(
      place ? "fieldset" : "fieldset.current",
      { "aria-label": text },
      !isAlone && h("legend", {}, text),
      h("div.options.steps", {}, control(place, text)),
      h("div.ends", {}, ends.map((end) => h("span", {}, end))),
    ),
  );
  const typing = numberKeys(steps, (rating) => (isAlone ? send([rating]) : rate(current, rating)));
  return {
    stage: [framed(picture)],
    answers: [...rows, (hasSlider || !isAlone) && next],
    press: (key) => typing(key) || (key === "Enter" && (next.click(), true)),
  };
}

function pairs(pictures, send) {
  const meanings = { 1: 0, ArrowLeft: 0, 2: 1, ArrowRight: 1, 3: 2 };
  return {
    stage: pictures.map((picture, side) =>
      h("button.frame", { "aria-label": `Picture ${side + 1}`, onclick: () => send([side]) }, picture, hint(side + 1)),
    ),
    answers: [h("button", { onclick: () => send([2]) }, hint(3), " No difference")],
    press: (key) => key in meanings && (send([meanings[key]]), true),
  };
}
