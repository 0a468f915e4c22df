"use strict";

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const rising = before ? before === "descending" : isText || heading.cellIndex === 0;
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return isText ? cell.textContent : parseFloat(cell.dataset.value ?? cell.textContent);
  };
  const compare = (a, b) => {
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b); // undefined values go last
    return (isText ? a.localeCompare(b, undefined, { numeric: true }) : a - b) * (rising ? 1 : -1);
  };
  const rows = [...body.rows].map((row) => [key(row), row]).sort((a, b) => compare(a[0], b[0]));
  body.append(...rows.map(([, row]) => row));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
}

// The axes stay as Matplotlib drew them; only each model's line is replaced.
function showClass(board, index) {
  const curves = JSON.parse(board.querySelector(".curves").textContent);
  for (const [name, models] of Object.entries(curves)) {
    const chart = board.querySelector(`[data-chart="${name}"]`);
    if (!chart) continue;
    const area = chart.querySelector('[id="plot-area"]').getBBox();
    models.forEach((classes, model) => {
      const values = [...atob(classes[index])].map((byte) => byte.charCodeAt(0) / 255);
      const steps = values.map((value, at) =>
        `${at ? "L" : "M"}${area.x + (area.width * at) / (values.length - 1)} ${area.y + area.height * (1 - value)}`);
      chart.querySelector(`[id="model-${model}"] path`)?.setAttribute("d", steps.join(""));
    });
  }
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const board of document.querySelectorAll(".board")) {
  board.querySelector(".class-picker")?.addEventListener("change", (event) => showClass(board, event.target.value));
  board.querySelector(".model-picker")?.addEventListener("change", (event) => {
    board.querySelectorAll(".model").forEach((model, index) => (model.hidden = index !== Number(event.target.value)));
  });
}
