import { about, byId, call, latest, make, percent, shown } from "./page.js";

const PEERS = 5;
const SHARES = 5;
const LONGEST_LIST = 100;
const MATCHES = { close: "It has close precedents.", usual: "Its precedents are as near as usual.", far: "It has no close precedent." };
const inputs = new Map();
let memory;

function field({ name, kind, usual, choices }, place) {
  const options = (values) => values.toSorted(new Intl.Collator("en", { numeric: true }).compare).map((value) => new Option(value, value));
  const isShortList = ["category", "ordered", "lookup"].includes(kind) && choices.length > 0 && choices.length <= LONGEST_LIST;
  const input = make(isShortList ? "select" : ["text", "embedding"].includes(kind) ? "textarea" : "input", { autocomplete: "off" });
  const label = make("label", {}, name, input);
  if (kind === "number") Object.assign(input, { type: "number", step: "any" });
  if (isShortList) {
    input.append(...options(choices), new Option("(blank)", ""));
  } else if (choices.length) {
    input.setAttribute("list", `choices-${place}`);
    label.append(make("datalist", { id: `choices-${place}` }, ...options(choices)));
  }
  input.value = usual ?? "";
  inputs.set(name, input);
  return label;
}

function cell(input) {
  return input.value.trim() === "" ? null : input.type === "number" ? Number(input.value) : input.value;
}

function verdict(row) {
  if (memory.task === null) return row.distance === null ? "No neighbor" : `The nearest is at ${about(row.distance)}`;
  if (row.prediction === null || row.prediction.length === 0) return row.tied ? "A tie" : "No answer";
  const said = memory.task === "number" ? about(row.prediction) : [row.prediction].flat().join(", ");
  return `${memory.target}: ${said}`;
}

function shares(row) {
  const pairs = memory.task === "codes"
    ? row.prediction.map((code, place) => [code, row.scores[place]])
    : Object.keys(row).filter((key) => key.startsWith("p_") && key !== memory.id && row[key] !== null).map((key) => [key.slice(2), row[key]]);
  if (pairs.length > SHARES) pairs.sort((a, b) => b[1] - a[1]);
  const bars = pairs.slice(0, SHARES).map(([name, value]) => make("div", { className: "share" }, make("span", {}, name), make("progress", { value }), percent(value)));
  const range = row.low == null ? "" : `80% range ${about(row.low)} to ${about(row.high)}. `;
  return [...bars, make("p", { className: "aside" }, `${range}${MATCHES[row.match]}`)];
}

function table({ columns, rows }) {
  const marks = (row, place) => (place === 1 ? "marked" : place > 1 && row[1] !== "?" && row[place] !== row[1] ? "differs" : "");
  const heading = make("tr", {}, ...columns.map((text, place) => make("th", { className: place === 1 ? "marked" : "" }, place === 1 ? "this case" : text)));
  const lines = rows.map((row) => make("tr", {}, ...row.map((text, place) => make("td", { className: marks(row, place) }, text ?? ""))));
  return make("table", {}, make("thead", {}, heading), make("tbody", {}, ...lines));
}

const ask = latest(async () => {
  const body = { rows: [Object.fromEntries([...inputs].map(([name, input]) => [name, cell(input)]))] };
  const [{ rows: [row] }, { rows: [why] }] = await Promise.all([call("predict", {}, body), call("explain", { peers: PEERS }, body)]);
  byId("answer").textContent = verdict(row);
  byId("glimpse").textContent = [verdict(row), ...(row.confidence == null ? [] : [percent(row.confidence)])].join(", ");
  byId("shares").replaceChildren(...shares(row));
  byId("sentences").replaceChildren(...why.sentences.map((text, place) => make("p", {}, place ? text : text.replace(/^row 0/, "This case"))));
  byId("peers").replaceChildren(table(why.table));
  byId("results").hidden = false;
});

await shown(async () => {
  memory = await call("about");
  byId("title").textContent = memory.target === null ? "Which cases are like this one?" : `Predicting ${memory.target}`;
  byId("size").textContent = `It remembers ${memory.size.toLocaleString("en")} cases.`;
  byId("fields").replaceChildren(...memory.inputs.map(field));
  byId("case").oninput = ask;
  byId("case").onsubmit = (event) => event.preventDefault();
}) && ask();
