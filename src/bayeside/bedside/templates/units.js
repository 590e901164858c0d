// The unit in which each measurement is typed. The model's own comes first, and all else is in it.

// By question: the number of its unit, once someone has chosen. It outlasts the patient.
const chosenUnits = new Map();
// So far from the usual patient, a value is asked about if another unit would bring it this near.
const FAR = 4, NEAR = 2;

const unitNumber = (question) => chosenUnits.get(question.name) || 0;
const unitName = (question) => (question.units.length ? question.units[unitNumber(question)].name : wordsFor(question).unit);
const tidy = (value) => Number(value.toPrecision(9));

function inModelUnit(question, value, number = unitNumber(question)) {
  return number ? tidy((value - question.units[number].shift) / question.units[number].factor) : value;
}

function inTypedUnit(question, value) {
  const number = unitNumber(question);
  return number && value !== null ? tidy(value * question.units[number].factor + question.units[number].shift) : value;
}

// The question with its limits in the unit being typed.
function asTyped(question) {
  const each = (limits) => limits && limits.map((limit) => inTypedUnit(question, limit));
  return { ...question, range: each(question.range), usual: each(question.usual), whole: question.whole && !unitNumber(question) };
}

// As `readEntry`, with the value in the model's unit. `units` are those to choose between.
function readInUnit(question, entry, ownMark) {
  const reading = readEntry(asTyped(question), entry, ownMark), { median, units, unitSettled } = question;
  const times = (value) => (value > 0 ? Math.max(value / median, median / value) : Infinity);
  const typed = reading.problem ? readEntry({ levels: [] }, entry, ownMark).value : reading.value;
  const odd = reading.problem === "impossible" || reading.doubt === "unusual" || times(typed) > FAR;
  if (units.length && median > 0 && odd && !unitSettled && !chosenUnits.has(question.name)) {
    const likelier = range(units.length).filter((at) => at && times(inModelUnit(question, typed, at)) < NEAR);
    if (likelier.length) Object.assign(reading, { units: [0, ...likelier], doubt: reading.doubt || "which_unit" });
  }
  return { ...reading, typed: reading.value, value: inModelUnit(question, reading.value) };
}

function chooseUnit(question, number) {
  chosenUnits.set(question.name, number);
  remember();
  build();
  document.getElementById(`${hintId(question)}-unit`).focus();
}

function unitChooser(question) {
  const select = make("select", { id: `${hintId(question)}-unit`, class: "units", autocomplete: "off",
    "aria-label": say("page.unit_of", { label: wordsFor(question).label }), change: () => chooseUnit(question, Number(select.value)) },
  question.units.map(({ name }, at) => make("option", { value: at }, name)));
  select.value = unitNumber(question);
  return select;
}
