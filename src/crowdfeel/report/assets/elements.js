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

const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function clock(time) {
  const tenths = Math.round(10 * time);
  const seconds = (tenths % 600) / 10;
  return `${Math.floor(tenths / 600)}:${seconds < 10 ? "0" : ""}${seconds}`;
}

/** Show a dialog, which Escape, its button and a click outside it all close. */
function openDialog(title, ...content) {
  const dialog = h(
    "dialog",
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onclick: (event) => event.target === dialog && dialog.close(),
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
