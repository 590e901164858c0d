// The questions. A field is one question, or one slice of a repeated one.

const MOST_BUTTONS = 4;
const fields = [];
// The slice for which the risk is wanted, or null for the last with a value.
let reached = null;

function fieldFor(question, slice = null) {
  let field = fields.find((other) => other.question === question && other.slice === slice);
  if (!field) fields.push((field = { question, slice, entry: "", id: `field-${fields.length}` }));
  return field;
}

const hintId = (question) => `hint-${model.questions.indexOf(question)}`;
const hintFor = (question) => make("div", { id: hintId(question), class: "small" }, wordsFor(question).hints[unitNumber(question)]);

function control(field, label) {
  const { question, id } = field, levels = wordsFor(question).levels;
  const enter = (event) => {
    if (field.entry === event.target.value) return;
    field.entry = event.target.value;
    // A value for a later period means that the patient has reached it.
    if (reached !== null && field.slice > reached) {
      reached = null;
      document.getElementById("reached").value = "";
    }
    update();
  };
  const common = { name: question.name, autocomplete: "off", input: enter, change: enter };
  const described = { id, "aria-label": label, "aria-describedby": `${id}-note ${hintId(question)}` };
  if (field.slice !== null) common["data-slice"] = field.slice;
  const blank = field.slice === null ? say("not_measured") : "—";
  const choices = [["", blank], ...question.levels.map((level, at) => [level, levels[at]])];
  if (levels.length && levels.length <= MOST_BUTTONS && field.slice === null) {
    const radio = (value) => Object.assign(make("input", { ...common, type: "radio", value }), { checked: value === field.entry });
    return make("div", { ...described, class: "choices", role: "radiogroup" },
      choices.map(([value, text]) => make("label", {}, radio(value), make("span", {}, text))));
  }
  // A phone's decimal keypad may have no minus sign.
  const signed = (question.range || question.usual || [-1])[0] < 0;
  const element = levels.length
    ? make("select", { ...common, ...described }, choices.map(([value, text]) => make("option", { value }, text)))
    : make("input", { ...common, ...described, type: "text", inputmode: signed ? "text" : "decimal",
      placeholder: blank, spellcheck: false, enterkeyhint: "next", keydown: (event) => event.key === "Enter" && advance(field) });
  element.value = field.entry;
  return element;
}

function fullLabel(question) {
  const { label } = wordsFor(question), unit = unitName(question);
  return unit && !question.levels.length ? `${label} (${unit})` : label;
}

// Its unit in brackets, or a choice of units, follows the label.
function labelled(question, tag, attributes) {
  const { label, unit } = wordsFor(question), fixed = unit && !question.levels.length && !question.units.length;
  return make("div", {},
    make(tag, attributes, label, fixed && make("span", { class: "unit" }, ` (${unit})`)),
    question.units.length > 0 && unitChooser(question),
    hintFor(question));
}

function questionBlock(question) {
  const field = fieldFor(question), measured = !question.levels.length;
  field.control = control(field, fullLabel(question));
  field.note = make("div", { id: `${field.id}-note`, class: "note" });
  const heading = labelled(question, "label", { for: field.id });
  return make("div", { class: measured ? "question measured" : "question" }, heading, field.control, field.note);
}

const isDaily = () => model.timeline.period.unit === "days" && model.timeline.period.number === 1;

// So many slices, as in "2 years".
function duration(slices) {
  const { number, unit } = model.timeline.period, style = unit ? { style: "unit", unit: unit.slice(0, -1), unitDisplay: "long" } : {};
  return (slices * number).toLocaleString(document.documentElement.lang, { ...style, useGrouping: false });
}

function sliceName(slice) {
  if (isDaily()) return say("page.day", { day: slice });
  return say("page.slice", { start: figure(slice * model.timeline.period.number), end: duration(slice + 1) });
}

// The periods wrap rather than scroll, since a cell that is half out of view shows another number.
function sliceTable(slices, addSlice) {
  const row = (question) => {
    const own = range(slices).map((slice) => fieldFor(question, slice));
    for (const field of own) {
      field.control = control(field, `${fullLabel(question)}, ${sliceName(field.slice)}`);
      field.note = make("div", { id: `${field.id}-note`, class: "note" });
    }
    const cell = (field) => make("label", {}, make("span", { class: "small" }, sliceName(field.slice)), field.control);
    return make("div", { class: "question" },
      labelled(question, "h3", {}),
      make("div", { class: question.levels.length ? "periods wide" : "periods" }, own.map(cell)),
      own.map((field) => field.note));
  };
  const now = make("select", { id: "reached", autocomplete: "off", change() {
    reached = now.value ? Number(now.value) : null;
    update();
  } }, make("option", { value: "" }, say("page.now.last")), range(slices).map((slice) => make("option", { value: slice }, sliceName(slice))));
  now.value = reached === null ? "" : reached;
  return [
    make("h2", {}, say("page.repeated")),
    make("p", { class: "small" }, say("page.repeated.how")),
    make("div", { id: "slices" }, model.questions.filter((question) => question.dynamic).map(row)),
    make("button", { type: "button", id: "add-slice", click: addSlice }, say("page.add_slice")),
    make("div", { class: "question" }, make("label", { for: "reached" }, say("page.now")), now),
  ];
}

const isLater = (field) => reached !== null && field.slice > reached && Boolean(field.entry);

function focusOn(field) {
  field.control.scrollIntoView({ block: "center", inline: "center" });
  (field.control.querySelector(":checked:not(option)") || field.control).focus({ preventScroll: true });
}

// A repeated question is entered at the latest slice in use.
function goTo(question) {
  const latest = reached !== null ? reached : Math.max(0, ...fields.filter((field) => field.entry).map((field) => field.slice));
  focusOn(fieldFor(question, question.dynamic ? latest : null));
}

function advance(field) {
  const next = fields.slice(fields.indexOf(field) + 1).find((other) => other.slice === field.slice);
  if (next) focusOn(next);
}

// Say beside a field what is wrong or doubtful in it, or what its ingredients give.
function annotate(field, workedOut) {
  const { question, reading, note } = field;
  const limits = asTyped(question)[reading.problem ? "range" : "usual"] || [0, 0];
  const values = { low: figure(limits[0]), high: figure(limits[1] || 0), value: figure(reading.typed) };
  let key = reading.problem || reading.doubt;
  if (!key && Number.isFinite(workedOut) && workedOut !== reading.value) {
    key = field.entry ? (reading.doubt = "differs") : "worked_out";
    values.value = wordsFor(question).levels[workedOut] || figure(workedOut);
  }
  const place = field.slice === null ? "" : `${sliceName(field.slice)}. `;
  const asksUnit = reading.units && key !== "which_unit" ? ` ${say("entry.which_unit")}` : "";
  const text = key ? place + say(`entry.${key}`, values) + asksUnit : "";
  field.warns = Boolean(reading.doubt) && key !== "read_as";
  field.control.setAttribute("aria-invalid", Boolean(reading.problem));
  field.control.classList.toggle("doubt", field.warns);
  field.control.classList.toggle("later", isLater(field));
  // Rebuilding an unchanged note would take its buttons from under a finger.
  if (note.dataset.shows === field.entry + text) return;
  const choice = (value) => make("button", { type: "button", click() {
    field.entry = field.control.value = Number.isInteger(value) ? String(value) : value.toFixed(4).replace(".", say("page.decimal_mark"));
    update();
    field.control.focus();
  } }, figure(value));
  note.dataset.shows = field.entry + text;
  note.className = `note ${reading.problem ? "problem" : field.warns ? "doubt" : ""}`;
  note.textContent = text;
  const unit = (at) => make("button", { type: "button", click: () => chooseUnit(question, at) }, question.units[at].name);
  note.append(...(reading.readings || []).map(choice), ...(reading.units || []).map(unit));
  if (reading.readings || key === "read_as") note.scrollIntoView({ block: "nearest" });
}
