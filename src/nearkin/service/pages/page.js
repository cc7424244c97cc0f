// What the pages share. Data enters a page only through `make` and `textContent`, so it stays text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const percent = (share) => share.toLocaleString("en", { style: "percent" });
export const about = (amount) => amount.toLocaleString("en", { maximumSignificantDigits: 3 });

export function authorization() {
  return sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
}

// A GET or, with a body, a POST. It asks for the token if there is one.
export async function call(path, options = {}, body = undefined) {
  const headers = { "Content-Type": "application/json", ...authorization() };
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams(options)}`, request);
  if (response.status === 401) {
    await askForToken();
    return call(path, options, body);
  }
  // An id may be too long for a JavaScript number.
  const exact = (key, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? context.source : value);
  const answer = JSON.parse(await response.text(), exact);
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

// Runs one job at a time, and shows any failure. Of those that are asked for meanwhile, only the last runs.
export function latest(job) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    while (isWanted && !isRunning) {
      [isWanted, isRunning] = [false, true];
      await shown(job);
      isRunning = false;
    }
  };
}

const trouble = make("p", { className: "warning trouble", role: "alert", hidden: true });

export async function shown(job) {
  document.body.append(trouble);
  try {
    await job();
    trouble.hidden = true;
    return true;
  } catch (error) {
    trouble.textContent = error instanceof TypeError ? "The service does not answer." : error.message;
    trouble.hidden = false;
    return false;
  }
}

function askForToken() {
  const input = make("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "off" });
  const label = make("label", {}, sessionStorage.token ? "That token was refused. Try again " : "This service needs its token ", input);
  const dialog = make("dialog", {}, make("form", { method: "dialog" }, label, make("button", {}, "Go on")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      sessionStorage.token = input.validity.valid ? input.value : "";
      dialog.remove();
      resolve();
    };
  });
}
