// Saves a table as CSV.

// Text that a spreadsheet would take for a formula gets a leading `'`, as in `compare --to FILE.csv`.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const isFormula = /^[=+\-@\t\r]/.test(value) && !/^[+-]?\d+(\.\d+)?(e[+-]?\d+)?%?$/.test(value);
  const text = isFormula ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// `lines()` gives the headings and the rows.
function saveButton(name, lines) {
  const button = control("button", { className: "save", ariaLabel: `Save ${name} as CSV` }, "CSV");
  button.addEventListener("click", () => {
    const text = lines().map((cells) => `${cells.map(csvCell).join()}\r\n`).join("");
    // Without the mark at its start, Excel would not read it as UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    control("a", { href, download: `${name}.csv` }).click();
    if (self !== top) offerToCopy(button.closest(".bar"), text);
  });
  return button;
}

// A frame may forbid downloads, and its page cannot tell.
function offerToCopy(bar, value) {
  const area = () => control("textarea", { value, readOnly: true, ariaLabel: "CSV", onfocus: ({ target }) => target.select() });
  const offer = foldOut("Nothing saved? Copy it from here", area);
  offer.className = "copy";
  document.querySelector(".copy")?.remove();
  bar.after(offer);
}
