// The page: built for a language, and brought up to date at each answer.

const FIRST_SLICES = 7;
const ANNOUNCE_AFTER = 900;
const SECOND_TAP = 1500;
const summary = document.getElementById("summary");
const tables = new Map(model.tables);
for (const outcome of model.outcomes) outcome.plan = new Plan(outcome.plan, tables, model.digits);
let slices = model.timeline ? clip(model.timeline.slices, 2, FIRST_SLICES) : 0;
const required = model.inputs.filter((input) => model.outcomes.some((outcome) => outcome.required.includes(input.name)));
let announcing;

function build() {
  const { title, population, cautions, record } = texts();
  const codes = Object.keys(model.texts);
  const other = codes[(codes.indexOf(document.documentElement.lang) + 1) % codes.length];
  document.title = title;
  fill("heading",
    make("div", { class: "tools" },
      make("button", { type: "button", id: "clear", click: nextPatient }, say("page.clear")),
      make("button", { type: "button", id: "language", lang: other, click: () => speak(other) },
        model.texts[other].messages["page.language"])),
    make("h1", {}, title),
    make("p", { class: "small" }, population));
  fill("cautions", cautions.length > 0 && list(cautions));
  fill("questions",
    make("h2", {}, say(model.timeline ? "page.admission" : "page.findings")),
    make("p", { class: "small" }, say(required.length ? "page.findings.required" : "page.findings.how")),
    model.questions.filter((question) => !question.dynamic).map(questionBlock),
    model.timeline && sliceTable(slices, addSlice));
  fill("ending", make("button", { type: "button", click: nextPatient }, say("page.clear")));
  fill("about", make("h2", {}, say("page.about")), list([...record, ...(model.outcomes.every(({ plan }) => plan.unknownUncertainty) ? [] : [say("page.about.interval")]),
    ...(model.outcomes.some(({ plan }) => plan.newSettingVariance) ? [say("page.about.wider")] : []), say("page.about.private")]));
  update();
}

// The tab's own history keeps the language and units through a reload, so that nothing is stored.
const remember = () => history.replaceState({ ...history.state, language: document.documentElement.lang, units: [...chosenUnits.keys()].map((name) => [name, unitName(questionNamed(name))]) }, "");

function speak(language) {
  document.documentElement.lang = language;
  remember();
  build();
  document.getElementById("language").focus();
}

function clear() {
  for (const field of fields) field.entry = "";
  reached = null;
  build();
  fill("spoken");
}

function nextPatient(tap) {
  clear();
  scrollTo(0, 0);
  document.getElementById("clear").focus();
  if (!tap.detail || tap.target.id === "clear") return;
  // The page has moved under the finger, so a second tap would answer for the next patient.
  const shield = make("div", { class: "shield", style: { left: `${tap.clientX}px`, top: `${tap.clientY}px` } });
  document.body.append(shield);
  setTimeout(() => shield.remove(), SECOND_TAP);
}

function addSlice() {
  slices += 1;
  build();
  focusOn(fields.find((field) => field.slice === slices - 1));
}

function readFields() {
  const values = new Map(), series = new Map();
  for (const field of fields) {
    const { name } = field.question, { value } = (field.reading = readInUnit(field.question, field.entry, say("page.decimal_mark")));
    if (field.slice === null) values.set(name, value);
    else series.set(name, Object.assign(series.get(name) || [], { [field.slice]: value }));
  }
  const workedOut = derive(model, values);
  for (const field of fields) annotate(field, workedOut.get(field.question.name));
  return { values, current: model.timeline && summarise(model.timeline, series, reached, values) };
}

// What must be read together with the risk.
function statusLines(found, current, values) {
  const lacking = required.filter((input) => !Number.isFinite(values.get(input.name))).map((input) => input.ask);
  const needed = model.questions.find((question) => lacking.includes(question.name));
  const beyond = model.inputs.find((input) => input.ask !== null && found.some((each) => each && each.beyond.includes(input)));
  const asking = beyond && questionNamed(beyond.ask);
  const link = (field, kind) => field && make("button", { type: "button", class: kind, click: () => focusOn(field) },
    say(`page.${kind}`, { label: wordsFor(field.question).label }));
  // These share one line, so that the page does not jump while a number is typed.
  const action = link(fields.find((field) => field.reading.problem), "problem")
    || (needed && make("button", { type: "button", class: "next", id: "needed", click: () => goTo(needed) },
      say("page.needed", { label: wordsFor(needed).label })))
    || (found.includes(null) && make("p", { class: "problem" }, say("page.impossible")))
    || (asking && make("button", { type: "button", class: "doubt", id: "extrapolated", click: () => goTo(asking) },
      say("page.extrapolated", { label: wordsFor(asking).label })))
    || link(fields.find((field) => field.warns), "doubt")
    || nextButton(found[0]);
  const { cautions, unchecked } = texts(), { timeline } = model;
  const answered = new Set(fields.filter((field) => field.entry.trim()).map((field) => field.question)).size;
  const warning = [unchecked[0], cautions.length > unchecked.length && say("page.cautions")].filter(Boolean).join(" ");
  return [
    timeline && make("p", {}, say(timeline.horizon === null ? "page.as_of" : "page.as_of.horizon",
      { slice: sliceName(current), horizon: texts().horizon })),
    fields.some(isLater) && make("p", { class: "doubt" }, say("page.later")),
    timeline && current >= timeline.slices && make("p", { class: "doubt" }, say("page.beyond")),
    warning && make("a", { class: "doubt", href: "#cautions" }, warning),
    make("div", { class: "progress" },
      make("span", {}, answered || needed ? say("page.answered", { count: answered, total: model.questions.length }) : say("page.nothing")),
      make("a", { href: "#explanation" }, say("page.why"))),
    action,
  ];
}

function update() {
  const { values, current } = readFields();
  const refused = fields.some((field) => field.reading.problem);
  const found = model.outcomes.map((outcome) => (refused ? null : assess(model, outcome, values)));
  summary.classList.toggle("doubtful", !refused && fields.some((field) => field.warns));
  fill("results", model.outcomes.map((outcome, at) => resultRow(outcome, found[at], at)));
  fill("status", statusLines(found, current, values));
  fill("explanation", model.outcomes.map((outcome, at) => found[at] && explanation(outcome, found[at], at, values)));
  clearTimeout(announcing);
  announcing = setTimeout(() => fill("spoken", summary.innerText), ANNOUNCE_AFTER);
}

summary.classList.toggle("several", model.outcomes.length > 1);
// A field that is scrolled to must not end up under the risk.
if (window.ResizeObserver) {
  new ResizeObserver(() => document.documentElement.style.setProperty("--summary", `${summary.offsetHeight}px`)).observe(summary);
}
// Some phones slide the whole page up under their keyboard, which would hide the risk.
if (window.visualViewport) {
  visualViewport.addEventListener("scroll", () => {
    summary.style.top = `${visualViewport.scale > 1 ? 0 : visualViewport.offsetTop}px`;
  });
}
// Following a link within the page fires this at once, and "hashchange" only later.
addEventListener("popstate", remember);
// A browser keeps a page that was left, and Back would bring its patient back with it.
addEventListener("pagehide", clear);
for (const [name, unit] of (history.state && history.state.units) || []) {
  const number = (questionNamed(name) || { units: [] }).units.findIndex((each) => each.name === unit);
  if (number >= 0) chosenUnits.set(name, number);
}
if (history.state && model.texts[history.state.language]) document.documentElement.lang = history.state.language;
build();
