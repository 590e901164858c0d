// From what was typed to a model's inputs. A value is a measurement or a level's number; NaN is unknown.

const within = (value, limits) => !limits || (limits[0] <= value && (limits[1] === null || value <= limits[1]));

// Gives `value`, and `problem` (no risk can be shown) or `doubt` (it can, with a warning).
function readEntry(question, entry, ownMark) {
  if (question.levels.length) return { value: entry ? question.levels.indexOf(entry) : NaN };
  const text = entry.normalize("NFKC").trim().replace(/^[−–]/, "-");
  if (!text) return { value: NaN };
  const parts = /^([-+]?)(\d*|[1-9]\d{0,2}(?: \d{3})+)(?:([.,])(\d*))?$/.exec(text);
  const [, sign, whole, mark, fraction = ""] = parts || [];
  const value = parts ? Number(`${sign}${whole.replace(/ /g, "")}.${fraction}`) : NaN;
  if (!Number.isFinite(value)) return { value: NaN, problem: "not_number" };

  let reread = false;
  if (/^[1-9]\d{0,2}$/.test(whole) && fraction.length === 3) {
    // Either mark may part thousands.
    const thousands = Number(sign + whole + fraction);
    const readings = [value, thousands].filter((reading) => within(reading, question.range));
    // No one is asked about a pH of 7.352, nor about 7,352 if they write decimal commas.
    const plain = [".", ownMark].includes(mark) && question.usual && within(value, question.usual) && Math.abs(thousands) > 10 * question.usual[1];
    if (readings.includes(thousands) && !plain) return { value: NaN, problem: "ambiguous", readings };
    reread = true;
  }
  if (!within(value, question.range)) return { value: NaN, problem: question.range[1] === null ? "negative" : "impossible" };
  if (question.whole && !Number.isInteger(value)) return { value: NaN, problem: "not_whole" };
  return { value, doubt: within(value, question.usual) ? reread && "read_as" : "unusual" };
}

const COMPARE = { ">": (a, b) => a > b, ">=": (a, b) => a >= b, "<": (a, b) => a < b, "<=": (a, b) => a <= b };

function verdict({ verdicts, bounds, among }, value) {
  if (Number.isNaN(value)) return NaN;
  if (verdicts.length) return verdicts[value];
  return Number(bounds.every(([sign, limit]) => COMPARE[sign](value, limit)) && (!among || among.includes(value)));
}

// Adds the derived variables to `values`, and returns what the ingredients alone gave for each.
function derive(model, values) {
  const workedOut = new Map();
  for (const { name, criteria, needed, levels, replaces } of model.rules) {
    const verdicts = criteria.map((criterion) => verdict(criterion, values.get(criterion.column)));
    const fewest = verdicts.filter((v) => v === 1).length, most = verdicts.filter((v) => v !== 0).length;
    let result = needed === null ? sum(verdicts) : fewest >= needed ? 1 : most < needed ? 0 : NaN;
    if (levels.length) result = levels[result] >= 0 ? levels[result] : NaN;
    if (!replaces) workedOut.set(name, result);
    if (replaces || !Number.isFinite(values.get(name))) values.set(name, result);
  }
  for (const [name, measured] of model.gaps) values.set(name, Number(Number.isNaN(values.get(measured))));
  return workedOut;
}

// Over the slices that have a value, as `model.timeline.Summary` defines them.
const SUMMARIES = {
  first: (values) => values[0],
  last: (values) => values[values.length - 1],
  lowest: (values) => Math.min(...values),
  highest: (values) => Math.max(...values),
  mean: (values) => sum(values) / values.length,
  change: (values) => (values.length > 1 ? values[values.length - 1] - values[0] : NaN),
  recent(values, slices) {
    const weights = slices.map((slice) => 0.5 ** (slices[slices.length - 1] - slice));
    return dot(values, weights) / sum(weights);
  },
};

// Adds the summaries of `series` to `values`, and returns the current slice: `reached`, or else the last with a value.
function summarise(timeline, series, reached, values) {
  const measured = (list) => range(list.length).filter((slice) => Number.isFinite(list[slice]));
  const current = reached !== null ? reached : Math.max(0, ...[...series.values()].flatMap(measured));
  for (const { name, variable, how } of timeline.summaries) {
    const slices = measured(series.get(variable) || []).filter((slice) => slice <= current), found = slices.map((slice) => series.get(variable)[slice]);
    if (how === "elapsed") values.set(name, current * timeline.width);
    else if (how === "unmeasured") values.set(name, Number(!found.length));
    else values.set(name, found.length ? SUMMARIES[how](found, slices) : NaN);
  }
  return current;
}

// What a value far outside the training range adds to the doubt: `model.extrapolation`.
function extrapolationDeviation({ margin, perReach, most }, { usual, reaches }, value) {
  const past = reaches ? Math.max((usual[0] - value) / reaches[0], (value - usual[1]) / reaches[1]) : 0;
  return past > margin ? Math.min(perReach * past, most) : 0;
}

// From the overall risk to the patient's, as findings are learned, the strongest first: `model.explaining`.
// A step has its `inputs`, the `risk` that it reaches, and its `size` in log-odds.
function stepsTo(found, plan, findings, codes, given, { most, tie }) {
  const number = (input) => plan.variables.indexOf(input.name);
  const ranked = findings
    .map((input, at) => ({ input, at, strength: Math.round(Math.abs(plan.contribution(found, codes, given, number(input))) / tie) }))
    .sort((a, b) => b.strength - a.strength || a.at - b.at)
    .map(({ input }) => input);
  // A keystroke leaves the steps before its own finding as they were.
  const earlier = plan.lastSteps;
  plan.lastSteps = new Map();
  const riskAfter = (count) => {
    const waiting = new Set(ranked.slice(count).map(number));
    if (!waiting.size) return found.risk;
    const known = codes.map((code, at) => (waiting.has(at) ? -1 : code)), key = String(known.map((code, at) => (code < 0 ? "" : given[at])));
    plan.lastSteps.set(key, earlier.has(key) ? earlier.get(key) : plan.risk(known, given));
    return plan.lastSteps.get(key);
  };
  const groups = [[], ...ranked.slice(0, most).map((input) => [input]), ...(ranked.length > most ? [ranked.slice(most)] : [])];
  const risks = groups.map((_, count) => (count > most ? found.risk : riskAfter(count)));
  return groups.map((inputs, at) => ({ inputs, risk: risks[at], size: at && logit(risks[at]) - logit(risks[at - 1]) }));
}

// One outcome's figures, or null where a required finding is missing, or they cannot occur together.
function assess(model, { plan, evidence, required, course, follows }, values) {
  if (required.some((name) => !Number.isFinite(values.get(name)))) return null;
  const inputs = evidence.map((name) => model.inputs.find((input) => input.name === name));
  const codes = plan.sizes.map(() => -1), given = plan.sizes.map(() => NaN);
  const number = (input) => plan.variables.indexOf(input.name);
  const known = inputs.filter((input) => Number.isFinite(values.get(input.name)));
  for (const input of known) {
    const value = (given[number(input)] = values.get(input.name));
    codes[number(input)] = input.cuts ? input.cuts.filter((cut) => cut <= value).length : value;
  }
  const found = plan.evaluate(codes, given, course ? course.shifts : []);
  if (!found) return null;
  const gains = inputs
    .filter((input) => input.ask !== null && !known.includes(input))
    .map((input) => ({ input, gain: plan.information(found, number(input)) }))
    .filter(({ gain }) => gain > model.leastInformation)
    .sort((a, b) => b.gain - a.gain);
  const deviations = known.map((input) => extrapolationDeviation(model.extrapolation, input, values.get(input.name)));
  const extrapolation = dot(deviations, deviations);
  return {
    risk: found.risk,
    course: found.course,
    beyond: known.filter((_, at) => deviations[at] > 0),
    interval: plan.interval(found, extrapolation),
    wider: plan.newSettingVariance ? plan.interval(found, extrapolation, true) : null,
    // An outcome is explained at its first horizon. No risk comes before the required inputs.
    steps: follows ? [] : stepsTo(found, plan, known.filter((input) => !required.includes(input.name)), codes, given, model.steps),
    next: gains.length ? gains[0].input : null,
  };
}
