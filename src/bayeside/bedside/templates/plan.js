// One outcome's risk, interval and explanation: `network.plan.Plan` and `model.explaining`.

const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const expit = (logOdds) => 1 / (1 + Math.exp(-logOdds));
const inside = (risk) => clip(risk, 1e-15, 1 - 1e-15);
const logit = (risk) => Math.log(inside(risk)) - Math.log1p(-inside(risk));
const entropy = (risk) => -inside(risk) * Math.log(inside(risk)) - (1 - inside(risk)) * Math.log1p(-inside(risk));
const blend = (shares, rows) => rows[0].map((_, at) => dot(shares, rows.map((row) => row[at])));

// The rows that `packing.packed` wrote.
function unpack({ units, rows }, { last, leading }) {
  return rows.map((text, row) => {
    const numbers = [];
    let rest = 0;
    for (const digit of text) {
      if (leading.includes(digit)) rest = rest * leading.length + leading.indexOf(digit);
      else {
        const count = rest * last.length + last.indexOf(digit);
        numbers.push(units[row] * (count % 2 ? -(count + 1) / 2 : count / 2));
        rest = 0;
      }
    }
    return numbers;
  });
}

class Plan {
  constructor(plan, tables, digits) {
    Object.assign(this, plan);
    this.lastSteps = new Map();
    this.circuit = layOut(plan, tables);
    const lanes = range(this.circuit.lanes);
    this.factors = range(sum(this.sizes)).map(() => [lanes.map(() => 1), lanes.map(() => 0)]);
    // A table outcome's second lane keeps only what comes with the event.
    if (!this.terms) this.factors[this.slots(this.outcome)[0]][0][1] = 0;
    for (const term of this.terms || []) {
      term.basis = unpack(term.basis, digits);
      term.spread = term.spread && unpack(term.spread, digits);
      const effects = term.basis.map((row) => this.effect(term, row));
      const waves = [Math.cos, Math.sin].map((wave) =>
        effects.map((effect) => this.frequencies.map((frequency) => wave(this.whole(effect) * frequency))));
      const atState = (rows, state) => (term.spread ? blend(term.spread[state], rows) : rows[state]);
      term.stateBases = this.slots(term.variable).map((slot, state) => {
        this.factors[slot] = waves.map((rows) => atState(rows, state));
        return atState(term.basis, state);
      });
    }
    if (this.root) this.root = unpack(this.root, digits);
    if (this.networkError) this.networkError = unpack(this.networkError, digits);
  }

  slots(variable) {
    return range(this.sizes[variable]).map((state) => this.circuit.slotStarts[variable] + state);
  }

  effect(term, basis) {
    return dot(basis, this.weights.slice(term.start, term.start + basis.length));
  }

  // These three are `network.risk_table.RiskTable`, for a points score.
  whole(effect) {
    return this.table ? this.table.step * Math.round(effect / this.table.step) : effect;
  }

  entry(logOdds) {
    return Math.floor((logOdds - this.table.origin) / this.table.step + this.table.slack);
  }

  riskAt(logOdds) {
    return this.table ? this.table.risks[clip(this.entry(logOdds), 0, this.table.risks.length - 1)] : expit(logOdds);
  }

  // Straight between knots, and flat beyond them.
  basisAt({ knots, basis }, value) {
    if (!knots) return basis[value];
    const above = knots.findIndex((knot) => knot > value);
    if (above <= 0) return basis[above ? knots.length - 1 : 0];
    const share = (value - knots[above - 1]) / (knots[above] - knots[above - 1]);
    return blend([1 - share, share], basis.slice(above - 1, above + 1));
  }

  // `codes` holds each variable's state or -1, and `values` its measurement or state again.
  // An additive outcome also gives its `course`: the risk with each of `shifts` added to its log-odds.
  evaluate(codes, values, shifts = []) {
    const vague = codes.map((code) => code < 0);
    if (this.terms) return this.evaluateAdditive(codes, vague, values, shifts);
    const found = expectations(this.circuit, this.factors, codes, vague, this.amplitudes);
    if (!found) return null;
    const risk = clip(found.means[0], 0, 1);
    return { ...found, risk, variance: found.variance / Math.max(risk * (1 - risk), 1e-15) ** 2 };
  }

  // The risk alone, which needs no backward pass.
  risk(codes, values) {
    const vague = codes.map((code) => code < 0);
    if (this.terms) return this.evaluateAdditive(codes, vague, values, [], true).risk;
    return clip(expectations(this.circuit, this.factors, codes, vague, this.amplitudes, true).means[0], 0, 1);
  }

  evaluateAdditive(codes, vague, values, shifts, onlyRisk) {
    const known = (term) => this.basisAt(term, values[term.variable]);
    const design = [1, ...this.terms.flatMap((term) => (vague[term.variable] ? term.basis[0].map(() => 0) : known(term)))];
    const logOdds = dot(design, this.weights), unknown = this.terms.filter((term) => vague[term.variable]);
    if (!unknown.length) return { risk: this.riskAt(logOdds), gradient: design, variance: 0, course: shifts.map((shift) => expit(logOdds + shift)) };

    const floored = this.table ? this.table.origin + this.table.step * this.entry(logOdds) : logOdds;
    const phase = this.knownLimits ? clip(floored, ...this.knownLimits) : floored;
    const mix = ([re, im], shift) => {
      const [cos, sin] = [Math.cos, Math.sin].map((wave) => this.frequencies.map((f) => wave((phase + shift) * f)));
      return [re.map((part, lane) => part * cos[lane] - im[lane] * sin[lane]), re.map((part, lane) => part * sin[lane] + im[lane] * cos[lane])];
    };
    const mixes = [...this.amplitudes.map((row) => mix(row, 0)), ...shifts.map((shift) => mix(this.amplitudes[0], shift))];
    const found = expectations(this.circuit, this.factors, codes, vague, mixes, onlyRisk);
    if (!found) return null;
    found.course = found.means.slice(2).map((each) => clip(each, 0, 1));
    // So close to certainty, the unknown terms are simply taken at their means.
    const [risk, slope] = found.means, spread = risk * (1 - risk);
    const extreme = Math.min(risk, 1 - risk) < this.smallestRisk;
    if (onlyRisk) return extreme ? this.evaluate(codes, values) : { risk };
    const gradient = design.map((value) => (extreme ? value : (value * slope) / spread));
    const pull = (slot) => (extreme ? found.chances[slot] : found.withSlope[slot] / spread);
    for (const term of unknown) {
      const expected = blend(this.slots(term.variable).map(pull), term.stateBases);
      gradient.splice(term.start, expected.length, ...expected);
    }
    const gaps = this.terms.map((term) => Number(vague[term.variable]));
    const error = Math.max(0, ...(this.networkError || []).map((row, at) => (gaps[at] ? 0 : dot(row, gaps) ** 2)));
    if (extreme) return { ...found, gradient, risk: expit(dot(gradient, this.weights)), variance: error };
    return { ...found, gradient, risk, variance: found.variance / spread ** 2 + error };
  }

  interval({ risk, gradient, variance }, extrapolation, inNewSetting = false) {
    if (this.unknownUncertainty) return null;
    let centre = logit(risk);
    if (gradient) {
      const projected = new Float64Array(gradient.length);
      for (let row = 0; row < gradient.length; row++) {
        for (let at = 0; at <= row; at++) projected[at] += gradient[row] * this.root[row][at];
      }
      centre += dot(gradient, this.meanOffsets);
      variance += dot(projected, projected);
      if (inNewSetting) variance += dot(gradient.map((slope) => slope ** 2), this.newSettingVariance);
    }
    const reach = this.z * Math.sqrt(variance + extrapolation);
    return [Math.min(expit(centre - reach), risk), Math.max(expit(centre + reach), risk)];
  }

  // What learning a variable would tell about the outcome, in nats.
  information({ risk, chances, withEvent }, variable) {
    const gain = (slot) => chances[slot] * (entropy(risk) - entropy(withEvent[slot] / chances[slot]));
    return chances ? sum(this.slots(variable).filter((slot) => chances[slot] > 0).map(gain)) : 0;
  }

  // A known finding's own effect: the log-odds that it adds to the average patient's, or else to not knowing it.
  contribution(found, codes, values, variable) {
    if (this.terms) {
      const term = this.terms.find((other) => other.variable === variable);
      return term ? this.effect(term, this.basisAt(term, values[variable])) - term.average : 0;
    }
    const without = codes.map((code, at) => (at === variable ? -1 : code));
    return logit(found.risk) - logit(this.risk(without, values));
  }
}
