"use strict";

for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const isNumber = heading.classList.contains("number");
      const before = heading.getAttribute("aria-sort");
      const falls = before ? before === "ascending" : isNumber;
      const key = (row) => (isNumber ? Number(row.cells[column].dataset.value ?? -Infinity) : row.cells[column].textContent);
      const compare = isNumber ? (a, b) => key(a) - key(b) || 0 : (a, b) => key(a).localeCompare(key(b));
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", falls ? "descending" : "ascending");
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => (falls ? compare(b, a) : compare(a, b))));
    });
  });
}

// A mark's description, which a screen reader speaks, is also its tip.
const tip = document.getElementById("tip");
document.addEventListener("pointerover", (event) => {
  const mark = event.target.closest(".role-mark > [aria-label]");
  tip.hidden = !mark;
  if (!mark) return;
  tip.textContent = mark.getAttribute("aria-label");
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${scrollX + Math.max(8, Math.min(event.clientX + 12, room))}px`;
  tip.style.top = `${event.pageY + 16}px`;
});
