for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((...rows) => {
      const [a, b] = rows.map(row => row.cells[heading.cellIndex]);
      const [x, y] = [a.dataset.number, b.dataset.number];
      if (x && y) return sign * (x - y);
      if (x || y) return x ? -1 : 1;  // a cell with no figure goes last either way
      return sign * a.textContent.localeCompare(b.textContent);
    }));
  });
}

// A method that is picked out stays so in every chart.
for (const button of document.querySelectorAll(".chart button")) {
  button.addEventListener("click", () => {
    const isPicked = button.ariaPressed !== "true";
    for (const part of document.querySelectorAll("[data-method]")) {
      if (part.dataset.method !== button.dataset.method) continue;
      if (part.matches("button")) part.ariaPressed = isPicked;
      else part.classList.toggle("picked", isPicked);
    }
  });
}

function iqm(scores) {
  const cut = Math.floor(scores.length / 4);
  const middle = Float64Array.from(scores).sort().slice(cut, scores.length - cut);
  return middle.reduce((sum, score) => sum + score) / middle.length;
}

// Each side is a list of tasks, and seeds are resampled within each task and each side.
function intervalOfDifference(first, second) {
  if ([...first, ...second].some(task => task.length < 2)) return null;
  let state = 1;  // a fixed seed, so that a comparison always reads the same
  const random = () => (state = state * 48271 % 2147483647) / 2147483647;
  const resampled = tasks => iqm(tasks.flatMap(x => x.map(() => x[Math.floor(random() * x.length)])));
  const gaps = Float64Array.from({length: 4000}, () => resampled(first) - resampled(second)).sort();
  return [gaps[100], gaps[3899]];
}

const pickers = [...document.querySelectorAll("#compare select")];

const rounded = number => number.toFixed(2).replace("-0.00", "0.00");

function compare() {
  const names = pickers.map(picker => picker.value), body = document.querySelector("#compare tbody");
  body.replaceChildren();
  for (const [title, metric, methods] of SCORES) {
    const sides = names.map(name => methods.find(([own]) => own === name)?.[1]);
    if (sides.includes(undefined) || names[0] === names[1]) continue;
    const [a, b] = sides.map(tasks => iqm(tasks.flat())), span = intervalOfDifference(...sides);
    const row = body.insertRow();
    const add = (text, aside, kind) => {
      const cell = row.insertCell();
      cell.className = kind;
      cell.append(`${text} `, Object.assign(document.createElement("small"), {textContent: aside}));
      return cell;
    };
    add(title, metric, "Method");
    const ends = span ? `(${rounded(span[0])} to ${rounded(span[1])})` : "(one seed)";
    add(rounded(a - b), ends, "").dataset.number = a - b;
    add(span?.[0] > 0 ? "first" : span?.[1] < 0 ? "second" : "unclear", "", "");
    for (const score of [a, b]) add(rounded(score), "", "");
  }
  if (!body.rows.length) {
    const text = "Choose two methods that ran in the same task.";
    Object.assign(body.insertRow().insertCell(), {colSpan: 5, textContent: text});
  }
}

for (const picker of pickers) picker.addEventListener("change", compare);
if (pickers.length) compare();
