// The page is whole without this script. It adds a panel for the chosen night, arrow keys, sorting and a search.
"use strict";
const panel = document.getElementById("reason");
let chosen = null;

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

function closePanel() {
  panel.replaceChildren();
  chosen?.classList.remove("chosen");
}

// Only a tap, a click or a key chooses a night, so moving the pointer to the panel changes nothing.
function explain(cell) {
  closePanel();
  chosen = cell;
  cell.classList.add("chosen");
  const column = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
  const text = element("p", "");
  text.append(element("strong", `${cell.parentNode.cells[0].textContent}, ${column.abbr}: `));
  const link = cell.querySelector("a");
  if (link) {
    text.append(document.querySelector(`${link.hash} span span`).cloneNode(true));
  } else if (!cell.textContent.trim()) {
    text.append("no run yet.");
  } else {
    text.append("clean. ");
    if (column.dataset.run) {
      text.append(Object.assign(element("a", "Open the run"), { href: column.dataset.run }));
    }
  }
  const close = element("button", "Close");
  close.addEventListener("click", leavePanel);
  panel.append(text, close);
}

function leavePanel() {
  chosen.focus();
  closePanel();
}

function neighbour(cell, key) {
  const row = cell.parentNode;
  const nights = row.querySelectorAll("td");
  return {
    ArrowLeft: cell.previousElementSibling,
    ArrowRight: cell.nextElementSibling,
    ArrowUp: row.previousElementSibling?.cells[cell.cellIndex],
    ArrowDown: row.nextElementSibling?.cells[cell.cellIndex],
    Home: nights[0],
    End: nights[nights.length - 1],
  }[key];
}

// A calendar is one stop for the Tab key, however many nights it has.
function makeNavigable(table) {
  const isRecent = table.classList.contains("recent");
  const firstRow = [...table.tBodies[0].rows[0].querySelectorAll("td")];
  let stop = firstRow.findLast((cell) => cell.textContent.trim()) ?? firstRow[0];
  stop.tabIndex = 0;
  table.role = "grid";
  table.parentNode.removeAttribute("tabindex");
  table.querySelectorAll("td a").forEach((link) => (link.tabIndex = -1));

  function moveTo(cell) {
    stop.removeAttribute("tabindex");
    stop = cell;
    cell.tabIndex = 0;
    cell.focus({ preventScroll: true });
  }
  function reveal(cell) {
    if (isRecent) explain(cell);
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  table.addEventListener("focusin", ({ target }) => {
    if (target.matches("td:focus-visible")) reveal(target);
  });
  table.addEventListener("click", (event) => {
    const cell = event.target.closest("td");
    if (!cell || !isRecent) return;
    event.preventDefault();
    moveTo(cell);
    reveal(cell);
  });
  table.addEventListener("keydown", (event) => {
    if (!event.target.matches("td") || event.altKey || event.ctrlKey || event.metaKey) return;
    const next = neighbour(event.target, event.key);
    if (event.key === "Enter") {
      event.preventDefault();
      if (isRecent) {
        explain(event.target);
        panel.querySelector("a, button").focus();
      } else {
        event.target.querySelector("a")?.click();
      }
    } else if (next !== undefined || event.key.startsWith("Arrow")) {
      event.preventDefault();
      if (next?.matches("td")) {
        moveTo(next);
        reveal(next);
      }
    }
  });
}

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = element("button", heading.textContent.trim());
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const rows = [...table.tBodies[0].rows].sort((one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        return sign * (column ? a.dataset.sort - b.dataset.sort || 0 : a.textContent.localeCompare(b.textContent));
      });
      table.tBodies[0].append(...rows);
    });
  });
  table.classList.add("sorts");
}

function filterFindings(words) {
  let count = 0;
  for (const year of document.querySelectorAll(".year")) {
    const items = [...year.querySelectorAll(".findings > li")];
    for (const item of items) item.hidden = !item.textContent.toLowerCase().includes(words);
    const found = items.filter((item) => !item.hidden).length;
    year.hidden = !found;
    year.open ||= Boolean(words);
    count += found;
  }
  search.querySelector("output").value = words ? `${count} found` : "";
}

// A link may lead into something folded or filtered away, or to a finding that is itself folded.
function unfold(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  if (target.closest("[hidden]")) {
    search.querySelector("input").value = "";
    filterFindings("");
  }
  for (let box = target.querySelector("details") ?? target; box; box = box.parentElement.closest("details")) {
    if (box.matches("details")) box.open = true;
  }
  target.scrollIntoView();
}

const search = document.getElementById("search");
search?.removeAttribute("hidden");
search?.addEventListener("input", ({ target }) => filterFindings(target.value.trim().toLowerCase()));
document.getElementById("keys")?.removeAttribute("hidden");
document.querySelectorAll(".calendar").forEach(makeNavigable);
document.querySelectorAll(".sortable").forEach(makeSortable);
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && panel.firstChild) leavePanel();
});
document.addEventListener("focusin", ({ target }) => {
  if (!target.closest(".recent td, #reason")) closePanel();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link && !event.defaultPrevented) {
    unfold(link.hash);
    // Not at once: a link that has left the page is not followed.
    setTimeout(closePanel);
  }
});
unfold(location.hash);
