// Asking the server.

const TRIES_WHEN_BUSY = 5;
const ANOTHER_MODEL = 409;

/** Post to the API and return its response, waiting a little whenever the server is busy. */
async function post(address, options) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(address, { method: "POST", ...options }).catch(() => {
      throw new Refusal("The server does not answer. Is crowdfeel serve still running?");
    });
    if (response.ok) return response;
    if (response.status !== 503 || tries === TRIES_WHEN_BUSY) {
      const { detail } = await response.json().catch(() => ({ detail: "The server ran into an error." }));
      throw new Refusal(detail, response.status);
    }
    await new Promise((resume) => setTimeout(resume, 1000 * response.headers.get("Retry-After")));
  }
}

/** Return a copy that stays as it is, whatever becomes of the file on the disk. */
async function copyOf(file) {
  if (file.size > DATA.limits.upload_bytes) {
    throw new Refusal(`It is larger than ${DATA.limits.upload_bytes / 1e6} MB. Send a smaller file.`, 413);
  }
  // A dropped folder looks like a file until it is read.
  const content = await file.arrayBuffer().catch(() => {
    throw new Refusal("It cannot be opened. If it is a folder, drop the files inside it.", 422);
  });
  return new File([content], file.name);
}

/** The page can draw only the answers of the model that it was made for, so it names that one. */
async function upload(address, parameters, file, signal) {
  const body = new FormData();
  body.append("files", file);
  const query = new URLSearchParams({ ...parameters, model: DATA.model_id });
  return (await post(`${address}?${query}`, { body, signal })).json();
}

const busy = (text) => h("p.busy", {}, text);

/** A message with buttons, by their titles. Any of them takes it away, and leaves the focus there. */
function message(kind, text, actions) {
  const choose = (action) => () => {
    element.closest("[tabindex]").focus({ preventScroll: true });
    element.remove();
    action();
  };
  const buttons = Object.entries(actions).map(([title, action]) => h("button", { onclick: choose(action) }, title));
  const element = h(`p.${kind}`, {}, h("span", {}, text), buttons);
  return element;
}

function failure(error, retry, more = "") {
  const remedy = error.status === ANOTHER_MODEL ? { "Reload the page": () => location.reload() } : { "Try again": retry };
  return message("error", `${error.message} ${more}`, remedy);
}
