// The calendar is one stop for the Tab key, and the arrow keys move inside it. Without this script every cell is a link.
const calendar = document.getElementById("calendar"), reason = document.getElementById("reason");
const rows = [...calendar.tBodies[0].rows].map(row => [...row.querySelectorAll("a")]);
let current = rows[0].findLast(cell => !cell.classList.contains("blank")) ?? rows[0].at(-1), touched = false, shown;
rows.flat().forEach(cell => { cell.tabIndex = cell === current ? 0 : -1; });
calendar.parentElement.scrollLeft = calendar.scrollWidth;

function explain(cell) {
  reason.textContent = cell.title + " ";
  if (cell.href) reason.append(Object.assign(document.createElement("a"), { href: cell.href, textContent: "Open the run" }));
}
calendar.addEventListener("mouseover", event => event.target.matches("a") && explain(event.target));
calendar.addEventListener("focusin", event => {
  current.tabIndex = -1;
  (current = event.target).tabIndex = 0;
  explain(current);
});
// A finger cannot hover, so its first tap gives the reason and its second follows the link.
calendar.addEventListener("pointerdown", event => { touched = event.pointerType === "touch"; });
calendar.addEventListener("click", event => {
  if (touched && event.target.matches("a") && event.target !== shown) {
    event.preventDefault();
    explain(shown = event.target);
  }
});
calendar.addEventListener("keydown", event => {
  touched = false;
  const y = rows.findIndex(row => row.includes(current)), x = rows[y].indexOf(current);
  const next = {
    ArrowLeft: rows[y][x - 1], ArrowRight: rows[y][x + 1], ArrowUp: rows[y - 1]?.[x], ArrowDown: rows[y + 1]?.[x],
    Home: rows[y][0], End: rows[y].at(-1),
  }[event.key];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});
