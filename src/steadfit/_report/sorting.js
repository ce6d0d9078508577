// Sorts the table of levels by the heading that is clicked. Blanks come last either way.
for (const button of document.querySelectorAll("#levels th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const { compare } = new Intl.Collator(undefined, { numeric: true });
    const cells = [...body.rows].map(row => row.cells[heading.cellIndex]);
    cells.sort((a, b) => {
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      const isNumber = "value" in a.dataset;
      return sign * (isNumber ? a.dataset.value - b.dataset.value : compare(a.textContent, b.textContent));
    });
    body.append(...cells.map(cell => cell.parentElement));
  });
}
