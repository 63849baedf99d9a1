// Asking the study's server. Every address follows the page's own, so a proxy may add a prefix.

const DESIGN = DATA.design;
const LINK = location.pathname.replace(/\/$/, "");
const PATIENCE_MS = 20_000;

/** Return the server's JSON. With a `body` this is a POST. */
async function call(path, body) {
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(`${LINK}/${path}`, { ...sending, signal: AbortSignal.timeout(PATIENCE_MS) });
    reply = await response.json();
  } catch {
    throw new Refusal("There is no connection to the study.");
  }
  if (!response.ok) throw new Refusal(reply?.detail ?? "The study does not answer.", reply?.detail && response.status);
  return reply;
}

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** Set a text only if it differs, so that a selection or the focus stays where it is. */
function put(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Say what is wrong, or with no text that nothing is. */
function complain(text = "") {
  put(byId("problem"), text);
  byId("problem").hidden = !text;
}
