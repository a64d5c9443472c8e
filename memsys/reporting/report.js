// The sample browser. Text reaches the page only as text nodes, and only one page of samples is drawn.
// The address holds all of its state, so each view has a link, and Back restores it.
const PAGE = 10;
const LISTED = 10; // Of a longer list, the rest waits behind a button.
const CHARACTERS = 700; // So does the rest of a longer text.
const VIEW = "#samples?";
const VISITED = "visited";
const FIELDS = ["search", "part", "group", "right", "wrong", "show"];

const $ = (id) => document.getElementById(id);
const { systems, texts, stores, questions } = JSON.parse($("data").textContent);
const folded = texts.map((text) => text.toLowerCase());
let view = null;
let words = [];
let isMatch = [];
let isTyping = false;

for (const question of questions) {
  question.outcomes = question.outcomes
    .sort(([a], [b]) => a - b)
    .map(([system, score, memories, gold, answer, failure, store, scores]) => (
      { system: systems[system], score, memories, gold, answer, failure, store, scores }
    ));
}

// Filtering

const isRight = (question, { score }) => score !== null && Math.abs(score - question.best) < Math.abs(score - question.worst);
const isWrong = (question, outcome) => outcome.score !== null && !isRight(question, outcome);
const isPicked = ({ system }) => [view.get("right"), view.get("wrong")].includes(system.name);
const isHeld = ([, came, went], step) => came <= step && !(went <= step);
const shown = (question) => question.outcomes.filter((one) => isPicked(one) || !view.getAll("hide").includes(one.system.name));
const backends = (question) => shown(question).filter((one) => one.system.role === "backend" && one.score !== null);
const ownTexts = (question) => [question.id, question.user, ...question.groups, question.query, question.expected, ...question.gold];
const outcomeTexts = (outcome) => [outcome.answer, outcome.failure, outcome.scores, ...outcome.memories];
const held = ([store, step]) => stores[store].filter((entry) => isHeld(entry, step)).map(([number]) => number);

const SHOWS = new Map([
  ["differ", (question) => new Set(backends(question).map((one) => one.score)).size > 1],
  ["wrong", (question) => backends(question).length && backends(question).every((one) => isWrong(question, one))],
  ["failed", (question) => shown(question).some((one) => one.failure)],
]);

function hasWord(word) {
  const has = folded.map((text) => text.includes(word));
  const entries = view.has("stored") ? stores.map((store) => store.filter(([number]) => has[number])) : null;
  const inStore = ({ store }) => entries && store && entries[store[0]].some((entry) => isHeld(entry, store[1]));
  const inOutcome = (outcome) => outcomeTexts(outcome).some((number) => has[number]) || inStore(outcome);
  return (question) => ownTexts(question).some((number) => has[number]) || shown(question).some(inOutcome);
}

function matching() {
  const had = (test) => (question, name) => question.outcomes.some((one) => one.system.name === name && test(question, one));
  const filters = Object.entries({
    benchmark: (question, name) => texts[question.benchmark] === name,
    id: (question, id) => texts[question.id] === id,
    seed: (question, seed) => question.seed === null || String(question.seed) === seed,
    part: (question, part) => texts[question.part] === part,
    group: (question, group) => question.groups.some((number) => texts[number] === group),
    right: had(isRight),
    wrong: had(isWrong),
    show: (question, show) => SHOWS.get(show)?.(question),
  }).filter(([name]) => view.has(name));
  const tests = [...filters.map(([name, test]) => (question) => test(question, view.get(name))), ...words.map(hasWord)];
  const found = questions.filter((question) => tests.every((test) => test(question)) && shown(question).length);
  // The samples that are about the words come before those in which a system only happened to recall them.
  const isAbout = (question) => words.every((word) => ownTexts(question).some((number) => folded[number].includes(word)));
  return [...found.filter(isAbout), ...found.filter((question) => !isAbout(question))];
}

// Drawing

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const link = (href, ...children) => Object.assign(element("a", "", ...children), { href });
const button = (text, onclick) => Object.assign(element("button", "more", text), { onclick });
const counted = (number) => number.toLocaleString("en");

function marked(number) {
  const text = texts[number];
  if (isMatch[number]) {
    const pattern = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|");
    const pieces = text.split(new RegExp(`(${pattern})`, "i"), 2001);
    const rest = text.slice(pieces.join("").length);
    return element("span", "", ...pieces.map((piece, i) => (i % 2 ? element("mark", "", piece) : piece)), rest);
  }
  if (text.length < 1.5 * CHARACTERS) return text;
  const start = element("span", "", `${text.slice(0, CHARACTERS)}… `);
  start.append(button(`Show all ${counted(text.length)} characters`, () => start.replaceWith(text)));
  return start;
}

const named = (system) => $(`system-${systems.indexOf(system)}`).firstChild.cloneNode(true);

// Gold evidence and what the search found are never behind the button.
function list(numbers, gold = [], first = LISTED) {
  if (!numbers.length) return element("p", "muted", "nothing");
  const items = element("ol", "memories");
  numbers.forEach((number, rank) => {
    const isGold = gold.includes(rank);
    if (rank >= first && !isGold && !isMatch[number]) return;
    const tag = isGold ? [element("span", "tag", "gold evidence"), " "] : [];
    items.append(Object.assign(element("li", isGold ? "gold" : "", ...tag, marked(number)), { value: rank + 1 }));
  });
  const whole = element("div", "", items);
  if (items.children.length < numbers.length) {
    whole.append(button(`Show all ${counted(numbers.length)}`, () => whole.replaceWith(list(numbers, gold, Infinity))));
  }
  return whole;
}

function folding(className, summary, isOpen, content) {
  const details = element("details", className, element("summary", "", ...summary));
  if (isOpen) Object.assign(details, { open: true }).append(...content());
  else details.addEventListener("toggle", () => details.append(...content()), { once: true });
  return details;
}

const matchesInStore = ({ store }) => view.has("stored") && store && held(store).some((number) => isMatch[number]);

function storedList(outcome) {
  const [, , size, citing] = outcome.store;
  const isFound = matchesInStore(outcome);
  return folding("stored", [`All that was stored at this point (${counted(size)})`], isFound, () => {
    const listed = held(outcome.store);
    const rest = listed.length < size ? [element("p", "muted", `${counted(size - listed.length)} more are in samples.jsonl.`)] : [];
    const gold = listed.flatMap((number, place) => (citing.includes(number) ? [place] : []));
    return [list(listed, gold, isFound ? 0 : LISTED), ...rest];
  });
}

function scoreOf(question, outcome) {
  if (outcome.score === null) return element("span", "muted", question.metric ? "not scored" : "");
  const [tone, sign] = isRight(question, outcome) ? ["right", "✓"] : ["wrong", "✗"];
  return element("span", tone, `${sign} ${outcome.score}`);
}

function goldOf(question, { gold, memories, store }) {
  if (!question.gold.length) return "";
  if (gold.length) return `gold evidence at rank ${gold.slice(0, 3).map((rank) => rank + 1).join(", ")}${gold.length > 3 ? ", …" : ""}`;
  if (store && held(store).some((number) => store[3].includes(number))) return "gold evidence only in its store";
  return memories.length ? "no gold evidence listed" : "recalled nothing";
}

function outcomeRow(question, outcome, isOpen) {
  const { system, memories, gold, answer, failure, store, scores } = outcome;
  const summary = [named(system), scoreOf(question, outcome), element("span", "muted", goldOf(question, outcome))];
  if (answer !== null) summary.push(element("span", "answer", element("span", "muted", "Answered: "), marked(answer)));
  if (failure) summary.push(element("span", "failure wrong", "Failed: ", marked(failure)));
  return folding(`outcome ${system.role}`, summary, isOpen, () => [
    ...(system.role === "backend" ? [] : [element("p", "note", system.description)]),
    element("h5", "", question.asks ? "Recalled" : "Stored"),
    list(memories, gold),
    ...(scores ? [element("p", "note scores", "Scores: ", marked(scores))] : []),
    ...(store ? [storedList(outcome)] : []),
  ]);
}

function opened(outcomes) {
  const isFound = (one) => [one.scores, ...one.memories].some((number) => isMatch[number]) || matchesInStore(one);
  const wanted = outcomes.filter((one) => isPicked(one) || isFound(one) || (view.has("id") && one.system.role === "backend"));
  return wanted.length ? wanted : outcomes.slice(0, 1);
}

function questionCard(question) {
  const seed = question.seed === null ? {} : { seed: question.seed };
  const address = VIEW + new URLSearchParams({ benchmark: texts[question.benchmark], id: texts[question.id], ...seed });
  const about = element("p", "topic", link(address, marked(question.id)), ` · ${texts[question.part]} · user `, marked(question.user));
  for (const group of question.groups) about.append(" · ", marked(group));
  if (question.seed !== null) about.append(` · seed ${question.seed}`);
  const facts = element("dl", "facts");
  const add = (term, ...content) => facts.append(element("dt", "", term), element("dd", "", ...content));
  if (question.expected) add("Expected", marked(question.expected));
  if (question.gold.length) add("Gold evidence", list(question.gold));
  if (question.metric) add("Scored by", element("span", "muted", [question.metric, question.meaning].map((n) => texts[n]).filter(Boolean).join(": ")));
  const query = question.query ? [element("p", "query", marked(question.query))] : [];
  const outcomes = shown(question);
  const open = opened(outcomes);
  const rows = outcomes.map((outcome) => outcomeRow(question, outcome, open.includes(outcome)));
  return element("article", "card question", about, ...query, facts, ...rows);
}

function setFilters() {
  const inPart = questions.filter((question) => !view.has("part") || texts[question.part] === view.get("part"));
  const groups = [...new Set(inPart.flatMap((question) => question.groups))].map((number) => texts[number]);
  groups.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  $("group").replaceChildren($("group").options[0], ...groups.map((group) => new Option(group, group)));
  for (const name of FIELDS) {
    const [field, value] = [$(name), view.get(name) ?? ""];
    // A link may name what this report lacks. The filter must still show why the list is empty.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.append(new Option(value, value));
    if (field.value !== value) field.value = value;
  }
  $("stored").checked = view.has("stored");
  for (const box of $("shown").elements) box.checked = !view.getAll("hide").includes(box.value);
}

const pageNumber = () => Math.max(1, parseInt(view.get("page"), 10) || 1);

function draw() {
  const wanted = new URLSearchParams(location.hash.startsWith(VIEW) ? location.hash.slice(VIEW.length) : "");
  if (view && String(wanted) === String(view)) return;
  view = wanted;
  isTyping = false;
  words = (view.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  isMatch = folded.map((text) => words.some((word) => text.includes(word)));
  setFilters();
  const found = matching();
  const first = (pageNumber() - 1) * PAGE;
  const page = found.slice(first, first + PAGE);
  $("questions").replaceChildren(...page.map(questionCard));
  $("count").textContent = page.length ? `${counted(first + 1)} to ${counted(first + page.length)} of ${counted(found.length)}` : "No sample matches.";
  $("previous").disabled = first === 0;
  $("next").disabled = $("more").hidden = first + PAGE >= found.length;
  $("clear").hidden = !String(view);
  $("samples").classList.toggle("chosen", Boolean(String(view)));
  $("samples").classList.toggle("single", view.has("id"));
  if (location.hash.startsWith("#samples")) $("to-samples").href = location.hash;
}

// Navigating

function go(params, replaces = false) {
  location[replaces ? "replace" : "assign"](VIEW + params);
  draw();
  history.replaceState(VISITED, "");
}

function turnPage(step) {
  const params = new URLSearchParams(view);
  params.set("page", pageNumber() + step);
  go(params);
}

const scrollToView = () => $(view.has("id") ? "count" : "samples").scrollIntoView();

// A view's address names no element, so the browser does not scroll to it. After Back, it does that itself.
function follow() {
  draw();
  if (history.state !== VISITED && location.hash.startsWith(VIEW)) scrollToView();
  history.replaceState(VISITED, "");
}

for (const part of new Set(questions.map((question) => texts[question.part]))) $("part").append(new Option(part, part));
for (const system of systems) {
  for (const name of ["right", "wrong"]) $(name).append(new Option(system.label, system.name));
  const box = Object.assign(element("input"), { type: "checkbox", value: system.name });
  $("shown").append(element("label", "check", box, named(system)));
}

$("filters").addEventListener("submit", (event) => event.preventDefault());
$("filters").addEventListener("input", ({ target }) => {
  if (target === $("part")) $("group").value = "";
  const params = new URLSearchParams([...new FormData($("filters"))].filter(([, value]) => value));
  for (const box of $("shown").elements) if (!box.checked) params.append("hide", box.value);
  go(params, isTyping && target === $("search")); // One step of history for a search, not one for each letter.
  isTyping = target === $("search");
});
$("previous").addEventListener("click", () => turnPage(-1));
$("next").addEventListener("click", () => turnPage(1));
$("more").addEventListener("click", () => {
  turnPage(1);
  $("count").scrollIntoView();
});
document.addEventListener("click", ({ target }) => {
  if (location.hash.startsWith(VIEW) && target.closest("a")?.hash === location.hash) scrollToView();
});
addEventListener("hashchange", follow);

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("section:not(#samples) details:not([open])")];
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});

follow();
