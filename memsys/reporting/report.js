// The sample browser. Text reaches the page only as text nodes, and only one page of samples is drawn.
const PAGE = 10;
const $ = (id) => document.getElementById(id);
const { systems, colours, texts, stores, questions } = JSON.parse($("data").textContent);
const folded = texts.map((text) => text.toLowerCase());
const hidden = new Set();
let words = [];
let found = [];
let first = 0;

for (const question of questions) {
  question.outcomes = question.outcomes
    .map(([system, score, memories, answer, failure, store, judged]) => ({ system, score, memories, answer, failure, store, judged }))
    .sort((a, b) => a.system - b.system);
}

const SHOWS = {
  all: () => true,
  differ: (outcomes) => new Set(outcomes.map((outcome) => outcome.score)).size > 1,
  wrong: (outcomes, question) => outcomes.some((outcome) => outcome.score === question.bottom),
  failed: (outcomes) => outcomes.some((outcome) => outcome.failure),
};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function marked(number) {
  if (!words.length) return [texts[number]];
  const pattern = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|");
  const pieces = texts[number].split(new RegExp(`(${pattern})`, "i"), 2001);
  const rest = texts[number].slice(pieces.join("").length);
  return [...pieces.map((piece, i) => (i % 2 ? element("mark", "", piece) : piece)), rest];
}

function named(system) {
  return element("span", "", element("span", `badge ${colours[system - 1]}`, system), systems[system - 1]);
}

const shown = (question) => question.outcomes.filter((outcome) => !hidden.has(outcome.system));
const isHeld = ([, came, went], step) => came <= step && !(went <= step);

function list(numbers) {
  if (!numbers.length) return element("p", "muted", "nothing");
  const items = element("ol");
  for (const number of numbers) items.append(element("li", "", ...marked(number)));
  return items;
}

function storedList([store, step, size]) {
  const details = element("details", "stored", element("summary", "", `Stored (${size.toLocaleString("en")})`));
  const fill = () => {
    const held = stores[store].filter((entry) => isHeld(entry, step)).map(([number]) => number);
    details.append(list(held));
    if (held.length < size) details.append(element("p", "muted", `${size - held.length} more are in samples.jsonl.`));
  };
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function outcomeCard(question, { system, score, memories, answer, failure, store, judged }) {
  const tone = score === question.top ? "right" : score === question.bottom ? "wrong" : "";
  const value = element("span", tone, score !== null ? `${texts[question.metric]} ${score}` : question.metric || !judged ? "unscored" : "");
  const card = element("div", "outcome", element("header", "", named(system), value));
  if (failure) card.append(element("p", "wrong", ...marked(failure)));
  if (store) card.append(storedList(store));
  card.append(element("h4", "", question.asks ? "Recalled" : "Stored"), list(memories));
  if (answer !== null) card.append(element("h4", "", "Answered"), element("p", "", ...marked(answer)));
  if (judged) card.append(element("h4", "", "Judged†"), element("p", "muted", ...marked(judged)));
  return card;
}

function questionCard(question) {
  const about = element("p", "topic", `${texts[question.part]} · `, ...marked(question.about));
  const card = element("article", "card question", about);
  if (question.query) card.append(element("p", "", element("strong", "", ...marked(question.query))));
  if (question.expected) card.append(element("p", "", element("span", "muted", "Expected: "), ...marked(question.expected)));
  card.append(element("div", "outcomes", ...shown(question).map((outcome) => outcomeCard(question, outcome))));
  return card;
}

function draw(from) {
  first = from;
  const page = found.slice(first, first + PAGE);
  $("questions").replaceChildren(...page.map(questionCard));
  $("count").textContent = page.length
    ? `${first + 1} to ${first + page.length} of ${found.length.toLocaleString("en")}`
    : "No sample matches.";
  $("previous").disabled = first === 0;
  $("next").disabled = first + PAGE >= found.length;
}

// Gives a test for each place in which the word can be: in the sample itself, and in a store at that time.
function finder(word) {
  const has = folded.map((text) => text.includes(word));
  const entries = stores.map((store) => store.filter(([number]) => has[number]));
  const inOutcome = ({ memories, answer, failure, judged }) => has[answer] || has[failure] || has[judged] || memories.some((n) => has[n]);
  const inStore = ({ store }) => store && entries[store[0]].some((entry) => isHeld(entry, store[1]));
  return {
    inSample: (q) => has[q.about] || has[q.query] || has[q.expected] || shown(q).some(inOutcome),
    inStores: (q) => shown(q).some(inStore),
  };
}

function filter() {
  words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const finders = words.map(finder);
  const [part, show] = [$("part").value, SHOWS[$("show").value]];
  const direct = [];
  const onlyStored = [];
  for (const question of questions) {
    const outcomes = shown(question);
    if (!outcomes.length || (part && texts[question.part] !== part) || !show(outcomes, question)) continue;
    if (finders.every((f) => f.inSample(question))) direct.push(question);
    else if (finders.every((f) => f.inSample(question) || f.inStores(question))) onlyStored.push(question);
  }
  found = direct.concat(onlyStored);
  draw(0);
}

for (const part of new Set(questions.map((question) => texts[question.part]))) $("part").append(new Option(part));
systems.forEach((_, i) => {
  const box = Object.assign(element("input"), { type: "checkbox", checked: true });
  box.addEventListener("change", () => {
    if (box.checked) hidden.delete(i + 1);
    else hidden.add(i + 1);
    filter();
  });
  $("systems").append(element("label", "", box, " ", named(i + 1)));
});
for (const id of ["search", "part", "show"]) $(id).addEventListener("input", filter);
$("previous").addEventListener("click", () => draw(first - PAGE));
$("next").addEventListener("click", () => draw(first + PAGE));
filter();
