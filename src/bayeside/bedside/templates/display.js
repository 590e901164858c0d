// Wording, and the parts of the page that show results. Text is only ever added as text.

const model = JSON.parse(document.getElementById("model").textContent);
const texts = () => model.texts[document.documentElement.lang];
const say = (key, values = {}) => texts().messages[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const wordsFor = (question) => texts().questions[model.questions.indexOf(question)];
const questionNamed = (name) => model.questions.find((question) => question.name === name);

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

// The number of the risk's band, or -1; and the risk as it is shown, which never rounds up into the next.
const bandOf = ({ bands }, risk) => bands.filter(({ start }) => start <= risk).length - 1;
const shownRisk = (outcome, risk) => Math.min(risk, ...outcome.bands.slice(bandOf(outcome, risk) + 1).map(({ below }) => below));

const span = ([low, high]) => ({ low: percent(low), high: percent(high) });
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
  const band = texts().bands[number][bandOf(outcome, found.risk)];
  if (band) row.dataset.band = band.name;
  if (found.next) row.dataset.next = found.next.name;
  const stretch = (kind, [from, to]) => make("i", { class: kind, style: { left: `${100 * from}%`, width: `${100 * (to - from)}%` } });
  row.append(
    make("strong", { class: "risk" }, percent(shownRisk(outcome, found.risk))),
    make("span", { class: "interval" }, found.interval ? say("page.interval", span(found.interval)) : say("page.no_interval"),
      found.wider && make("span", {}, say("page.wider", span(found.wider)))),
    make("div", { class: "scale", "aria-hidden": true }, found.wider && stretch("wider", found.wider),
      found.interval && stretch("likely", found.interval), stretch("point", [found.risk, found.risk])),
  );
  if (band) row.append(make("p", { class: "band" }, make("b", {}, band.name), " ", make("span", {}, band.advice)));
  return row;
}

function nextButton(found) {
  const question = found && found.next && questionNamed(found.next.ask);
  return question && make("button", { type: "button", class: "next", click: () => goTo(question) },
    say("page.next", { label: wordsFor(question).label }));
}

function findingWords(input, value) {
  const { label, unit, levels } = texts().inputs[model.inputs.indexOf(input)] || wordsFor(questionNamed(input.name));
  // A unit such as "0–100" must not run on from the value.
  const measure = `${figure(value, 6)} ${/^\d/.test(unit) ? `(${unit})` : unit}`;
  const question = questionNamed(input.name), converted = question && unitNumber(question);
  if (converted) return say("page.finding", { label, value: `${figure(inTypedUnit(question, value), 6)} ${unitName(question)}` });
  const shown = levels.length ? levels[value] : input.elapsed ? duration(value / model.timeline.width) : measure;
  return say("page.finding", { label, value: shown.trim() });
}

// Each line gives the risk so far, so that the last gives the patient's.
function stepList(outcome, steps, values) {
  const top = Math.max(...steps.map(({ risk }) => risk)) || 1;
  const line = ({ inputs, risk, size }, at) => {
    const from = at ? steps[at - 1].risk : 0, [input] = inputs, [before, after] = [from, risk].map((each) => percent(shownRisk(outcome, each)));
    const kind = !at ? "start" : before === after ? "same" : size > 0 ? "raises" : "lowers";
    const words = !at ? say(outcome.required.length ? "page.start.required" : "page.start")
      : inputs.length > 1 ? say("page.others", { count: inputs.length }) : findingWords(input, values.get(input.name));
    const item = make("li", { class: kind, "data-reached": risk }, make("span", {}, words),
      make("b", {}, at > 0 && make("span", { role: "img", "aria-label": say(`page.${kind}`) }, { raises: "▲ ", lowers: "▼ ", same: "= " }[kind]), after),
      make("i", { style: { marginLeft: `${(99 * Math.min(from, risk)) / top}%`, width: `${(99 * Math.abs(risk - from)) / top}%` } }));
    if (at) Object.assign(item.dataset, { contribution: size }, inputs.length > 1 ? { others: inputs.length } : { input: input.name });
    return item;
  };
  return [make("h3", {}, say("page.why")), make("ol", { class: "effects" }, steps.map(line)), make("p", { class: "small" }, say("page.steps"))];
}

// Each horizon's risk is written on the curve as it is at the top of the page.
const shownCourse = ({ course }) => (risk, number) => percent(shownRisk(model.outcomes.find(({ name }) => name === course.targets[number]), risk));

function explanation(outcome, found, number, values) {
  const count = Math.round(100 * shownRisk(outcome, found.risk));
  const sentence = say(count < 1 ? "page.people.few" : count > 99 ? "page.people.most" : "page.people", { count });
  const people = crowds[number];
  [...people.children].forEach((person, at) => person.classList.toggle("event", at < count));
  const side = found.risk >= outcome.cutoff ? "above" : "below", explained = found.steps.length > 1;
  return make("section", {},
    make("h2", {}, texts().outcomes[number]),
    make("div", { class: "picture" }, people, make("p", {}, sentence)),
    outcome.cutoff && explained && make("p", {}, say(`page.cutoff.${side}`, { cutoff: percent(outcome.cutoff) })),
    outcome.course && courseChart(outcome.course, found.course, shownCourse(outcome), texts().horizons[number]),
    explained && stepList(outcome, found.steps, values),
    model.outcomes.some((other, at) => at && !other.follows) && !outcome.follows && nextButton(found));
}
