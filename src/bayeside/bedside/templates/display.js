// Wording, and the parts of the page that show results. Text is only ever added as text.

const model = JSON.parse(document.getElementById("model").textContent);
const texts = () => model.texts[document.documentElement.lang];
const say = (key, values = {}) => texts().messages[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const wordsFor = (question) => texts().questions[model.questions.indexOf(question)];
const questionNamed = (name) => model.questions.find((question) => question.name === name);

// Below this, in log-odds, a finding is not listed as raising or lowering the risk.
const LEAST_CONTRIBUTION = 0.03;
const MOST_CONTRIBUTIONS = 6;

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (key === "style") Object.assign(element.style, value);
    else element.setAttribute(key, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

function fill(id, ...children) {
  const element = document.getElementById(id);
  element.textContent = "";
  element.append(...children.flat().filter(Boolean));
}

function figure(value, digits = 12) {
  return String(Number(value.toPrecision(digits))).replace(".", say("page.decimal_mark"));
}

// Never 0% or 100%, which no model can know.
function percent(risk) {
  const number = risk < 0.001 ? `<${figure(0.1)}` : risk > 0.99 ? ">99" : figure(100 * risk, risk < 0.01 ? 1 : 2);
  return say("percent", { number });
}

const span = ([low, high]) => ({ low: percent(low), high: percent(high) });
const duration = (time) => say(`page.time.${model.timeline.unit || "plain"}`, { time: figure(time) });
const list = (lines) => make("ul", {}, lines.map((line) => make("li", {}, line)));

const crowds = model.outcomes.map(() => make("div", { class: "people", "aria-hidden": true }, range(100).map(() => make("i"))));

function resultRow(outcome, found, number) {
  const label = make("span", { class: "outcome" }, texts().outcomes[number]);
  const row = make("div", { class: "result", "data-outcome": outcome.name }, label);
  if (!found) {
    row.append(make("strong", { class: "risk" }, "—"), make("span", { class: "interval" }, say("page.no_risk")),
      make("div", { class: "scale" }));
    return row;
  }
  Object.assign(row.dataset, { risk: found.risk }, found.interval && { low: found.interval[0], high: found.interval[1] });
  if (found.wider) Object.assign(row.dataset, { predictiveLow: found.wider[0], predictiveHigh: found.wider[1] });
  if (found.next) row.dataset.next = found.next.name;
  const stretch = (kind, [from, to]) => make("i", { class: kind, style: { left: `${100 * from}%`, width: `${100 * (to - from)}%` } });
  row.append(
    make("strong", { class: "risk" }, percent(found.risk)),
    make("span", { class: "interval" }, found.interval ? say("page.interval", span(found.interval)) : say("page.no_interval"),
      found.wider && make("span", {}, say("page.wider", span(found.wider)))),
    make("div", { class: "scale", "aria-hidden": true }, found.wider && stretch("wider", found.wider),
      found.interval && stretch("likely", found.interval), stretch("point", [found.risk, found.risk])),
  );
  return row;
}

function nextButton(found) {
  const question = found && found.next && questionNamed(found.next.ask);
  return question && make("button", { type: "button", class: "next", click: () => goTo(question) },
    say("page.next", { label: wordsFor(question).label }));
}

function contributionList(key, entries, largest) {
  const item = ({ input, size }) => make("li", { "data-input": input.name, "data-contribution": size },
    make("span", {}, texts().inputs[model.inputs.indexOf(input)]),
    make("i", { style: { width: `${(38 * Math.abs(size)) / largest}%` } }));
  if (!entries.length) return [];
  return [make("h3", {}, say(`page.${key}`)), make("ul", { class: `effects ${key}` }, entries.slice(0, MOST_CONTRIBUTIONS).map(item))];
}

function explanation(outcome, found, number) {
  const count = Math.round(100 * found.risk);
  const sentence = say(count < 1 ? "page.people.few" : count > 99 ? "page.people.most" : "page.people", { count });
  const people = crowds[number];
  [...people.children].forEach((person, at) => person.classList.toggle("event", at < count));
  // The findings count alike at every horizon, so they are listed with the first.
  const notable = (outcome.follows ? [] : found.contributions)
    .filter(({ size }) => Math.abs(size) >= LEAST_CONTRIBUTION)
    .sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const largest = Math.max(1, ...notable.map(({ size }) => Math.abs(size)));
  const side = found.risk >= outcome.cutoff ? "above" : "below";
  return make("section", {},
    make("h2", {}, texts().outcomes[number]),
    make("div", { class: "picture" }, people, make("p", {}, sentence)),
    outcome.cutoff && found.contributions.length > 0 && make("p", {}, say(`page.cutoff.${side}`, { cutoff: percent(outcome.cutoff) })),
    outcome.course && courseChart(outcome.course, found.course, texts().horizons[number]),
    contributionList("raises", notable.filter(({ size }) => size > 0), largest),
    contributionList("lowers", notable.filter(({ size }) => size < 0), largest),
    notable.length > 0 && make("p", { class: "small" }, say(outcome.plan.terms ? "page.against.average" : "page.against.unknown")),
    model.outcomes.some((other, at) => at && !other.follows) && !outcome.follows && nextButton(found));
}
