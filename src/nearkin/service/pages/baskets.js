import { about, byId, call, latest, make, percent, shown } from "./page.js";

const basket = new Set();
const aside = (text, tag = "p") => make(tag, { className: "aside" }, text);

function toggle(item) {
  if (!basket.delete(item)) basket.add(item);
  byId("search").value = "";
  suggest();
  search();
}

function chip(item) {
  const button = make("button", { type: "button", onclick: () => toggle(item) }, String(item));
  button.setAttribute("aria-pressed", basket.has(item));
  return button;
}

function line(row) {
  const why = `${percent(row.confidence)} of the baskets with ${row.condition.join(" and ")} have it, ${about(row.lift)} times the usual share`;
  const add = make("button", { type: "button", onclick: () => toggle(String(row.item)) }, "Add");
  return make("li", {}, make("div", {}, make("span", { className: "name" }, String(row.item)), aside(why, "span")), add);
}

const suggest = latest(async () => {
  byId("basket").replaceChildren(...(basket.size ? [...basket].map(chip) : [aside("It is empty.")]));
  const rows = basket.size ? (await call("suggest", { n: 8 }, { rows: [...basket] })).rows : [];
  byId("suggestions").replaceChildren(...(rows.length ? rows.map(line) : [aside(basket.size ? "No rule fits this basket." : "Add an item first.", "li")]));
});

const search = latest(async () => {
  const { rows } = await call("items", { search: byId("search").value, n: 24 });
  const items = rows.map((row) => String(row.item)).filter((item) => !basket.has(item));
  byId("catalog").replaceChildren(...(items.length ? items.map(chip) : [aside("No other item has that in its name.")]));
});

await shown(async () => {
  byId("size").textContent = `The rules come from ${(await call("about")).size.toLocaleString("en")} past baskets.`;
  byId("search").oninput = search;
  byId("finder").onsubmit = (event) => (event.preventDefault(), byId("catalog").querySelector("button")?.click());
}) && (suggest(), search());
