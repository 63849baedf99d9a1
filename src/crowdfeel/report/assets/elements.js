// Building elements. Text only ever enters as a text node or an attribute, so it stays text.

const byId = (id) => document.getElementById(id);

const DATA = JSON.parse(byId("data").textContent);

/** Make an element from "tag.class", its attributes and its children. Falsy children are skipped. */
function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    // The Content-Security-Policy forbids the style attribute, but not single properties.
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Halves go to the even side, as in Python, so that a page agrees with the terminal. */
function numberFormat(decimals) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return new Intl.NumberFormat("en", { ...digits, roundingMode: "halfEven", signDisplay: "negative" }).format;
}

const whole = numberFormat(0);
const percent = (share) => `${whole(100 * share)}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Write seconds as 2:05.5, or from an hour on as 1:02:05.5. */
function clock(time) {
  const tenths = Math.round(10 * Math.abs(time));
  const [hours, minutes, seconds] = [Math.floor(tenths / 36_000), Math.floor(tenths / 600) % 60, (tenths % 600) / 10];
  const padded = (part) => `${part < 10 ? "0" : ""}${part}`;
  return `${time < 0 ? "−" : ""}${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds)}`;
}

const labelled = (text, control) => h("label", {}, h("span", {}, text), control);

/** Show a dialog, which Escape, its button and a click outside it all close. */
function openDialog(title, ...content) {
  let beganOutside = false; // Selecting text may end outside, too.
  const dialog = h(
    "dialog",
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onpointerdown: (event) => (beganOutside = event.target === dialog),
      onclick: (event) => beganOutside && event.target === dialog && dialog.close(),
    },
    h(
      "div.sheet",
      {},
      h("div.heading", {}, h("h2", {}, title), h("button", { onclick: () => dialog.close() }, "Close")),
      ...content,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
