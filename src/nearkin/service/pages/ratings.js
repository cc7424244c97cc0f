import { about, byId, call, latest, make, shown } from "./page.js";

const STARTERS = 20;
const LISTED = 10;
const user = byId("user");
let steps;
let starters;
let writing = Promise.resolve();

// Whole ratings if there are few, and else five across the scale.
function stepsOf([low, high]) {
  const whole = Array.from({ length: Math.min(Math.floor(high) - Math.ceil(low) + 1, 12) }, (_, place) => Math.ceil(low) + place);
  return whole.length > 1 && whole.length <= 11 ? whole : [...new Set([0, 1, 2, 3].map((place) => low + ((high - low) * place) / 4)), high];
}

function line(row, own, remark) {
  const name = String(row.name ?? row.item);
  const buttons = (steps ?? [undefined]).map((rating) => {
    const button = make("button", { type: "button" }, rating === undefined ? "I have it" : about(rating));
    button.setAttribute("aria-pressed", own !== undefined && own.rating === rating);
    button.onclick = () => write(() => call("ratings", {}, { user: user.value, item: row.item, rating }));
    return button;
  });
  const isBetween = own && steps && !steps.includes(own.rating);
  const aside = make("span", { className: "aside" }, isBetween ? `You gave it ${about(own.rating)}` : remark ?? "");
  return make("li", {}, make("div", {}, make("span", { className: "name" }, name), aside), make("div", { className: "steps", role: "group", ariaLabel: name }, ...buttons));
}

// Writes keep their order, so that the last click on an item stands.
function write(job) {
  writing = writing.then(async () => (await shown(job)) && refresh());
}

function because(row) {
  const reasons = [row.reason_1, row.reason_2].filter(Boolean);
  return reasons.length ? `Because of ${reasons.join(" and ")}` : "Popular";
}

const refresh = latest(async () => {
  const asked = { user: user.value };
  const [own, best] = await Promise.all([call("ratings", asked), call("recommendations", { ...asked, n: LISTED, reasons: 2 })]);
  const rated = new Map(own.rows.map((row) => [String(row.item), row]));
  const listed = new Map([...starters, ...own.rows].map((row) => [String(row.item), row]));
  const focused = [...byId("starters").querySelectorAll("button")].indexOf(document.activeElement);
  byId("starters").replaceChildren(...[...listed].map(([item, row]) => line(row, rated.get(item))));
  byId("starters").querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  byId("recommendations").replaceChildren(...best.rows.map((row) => line(row, undefined, because(row))));
  byId("progress").textContent = rated.size ? `Popular items and your own (${rated.size} ${steps ? "rated" : "marked"})` : "Popular items";
  byId("heading").textContent = rated.size ? "For you" : "For anyone, until you begin";
  byId("forget").hidden = !rated.size;
});

await shown(async () => {
  const { scale } = await call("about");
  steps = scale && stepsOf(scale);
  starters = (await call("starters", { n: STARTERS })).rows;
  byId("task").textContent = `${scale ? "Rate" : "Mark"} the items that you know, and see your list change. Every click is saved.`;
  user.value = sessionStorage.user ??= `guest-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  user.onchange = () => ((sessionStorage.user = user.value), refresh());
  byId("who").onsubmit = (event) => event.preventDefault();
  byId("forget").onclick = () => confirm(`Remove everything of ${user.value}, for good?`) && write(() => call("forget", {}, { rows: [user.value] }));
}) && refresh();
