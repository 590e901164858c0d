"use strict";
// Sums and products over a network's tables for one patient: `kernels.expectations`.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (left, right) => sum(left.map((value, at) => value * right[at]));
const range = (length) => Array.from({ length }, (_, at) => at);
const complexes = (length) => ({ re: new Float64Array(length), im: new Float64Array(length) });

// Every point of a grid, the last axis running fastest.
function gridPoints(shape) {
  const extend = (points, size) => points.flatMap((point) => range(size).map((at) => [...point, at]));
  return shape.reduce(extend, [[]]);
}

function layOut(plan, tables) {
  const slotStarts = range(plan.sizes.length + 1).map((at) => sum(plan.sizes.slice(0, at)));
  const rows = plan.scopes.flatMap((scope, variable) => {
    const { counts, fixed } = tables.get(plan.variables[variable]);
    const parents = scope.slice(0, -1), size = plan.sizes[variable];
    return gridPoints(parents.map((parent) => plan.sizes[parent])).map((states, row) => {
      const own = counts.slice(row * size, (row + 1) * size);
      return { variable, parents, states, counts: own, total: sum(own), fixed };
    });
  });
  const steps = plan.steps.map(([shape, starts, strides, size]) => {
    const slots = (point) => starts.map((start, side) => start + dot(point, strides[side]));
    return { products: Int32Array.from(gridPoints(shape).flatMap(slots)), start: starts[2], size };
  });
  const last = steps[steps.length - 1], lanes = plan.amplitudes[0][0].length;
  const length = (last.start + last.size) * lanes;
  return { slotStarts, rows, steps, lanes, work: complexes(length), slopes: complexes(length) };
}

// target[at] += left[from] * right[by], in every lane.
function addProduct(target, at, left, from, right, by, lanes) {
  for (let t = at * lanes, l = from * lanes, r = by * lanes; t < (at + 1) * lanes; t++, l++, r++) {
    target.re[t] += left.re[l] * right.re[r] - left.im[l] * right.im[r];
    target.im[t] += left.re[l] * right.im[r] + left.im[l] * right.re[r];
  }
}

function rescale(values, step, lanes) {
  for (let at = step.start * lanes; at < (step.start + step.size) * lanes; at++) {
    values.re[at] *= step.scale;
    values.im[at] *= step.scale;
  }
}

// The real part of the sum over lanes of `mix` times one slot.
function mixed([re, im], values, slot) {
  return sum(re.map((part, lane) => {
    const at = slot * re.length + lane;
    return part * values.re[at] - im[lane] * values.im[at];
  }));
}

function loadCells({ slotStarts, rows, lanes, work, slopes }, factors, codes, vague) {
  for (const part of [work.re, work.im, slopes.re, slopes.im]) part.fill(0);
  const allowed = (variable, state) => codes[variable] < 0 || codes[variable] === state;
  let cell = 0;
  for (const row of rows) {
    const possible = row.parents.every((parent, at) => allowed(parent, row.states[at]));
    for (let state = 0; state < row.counts.length; state++, cell++) {
      if (!possible || !allowed(row.variable, state)) continue;
      const chance = row.counts[state] / row.total, [re, im] = factors[slotStarts[row.variable] + state];
      for (let lane = 0; lane < lanes; lane++) {
        work.re[cell * lanes + lane] = vague[row.variable] ? chance * re[lane] : chance;
        work.im[cell * lanes + lane] = vague[row.variable] ? chance * im[lane] : 0;
      }
    }
  }
  work.re.fill(1, cell * lanes, (cell + 1) * lanes);
}

// Null where the findings cannot occur together. Lane 0 holds plain probabilities.
function expectations(circuit, factors, codes, vague, mixes, onlyMeans) {
  const { slotStarts, rows, steps, lanes, work, slopes } = circuit;
  const eachLive = ({ products }, visit) => {
    for (let at = 0; at < products.length; at += 3) {
      const left = products[at], right = products[at + 1];
      if (work.re[left * lanes] && work.re[right * lanes]) visit(left, right, products[at + 2]);
    }
  };
  loadCells(circuit, factors, codes, vague);
  for (const step of steps) {
    eachLive(step, (left, right, result) => addProduct(work, result, work, left, work, right, lanes));
    const total = sum(range(step.size).map((at) => work.re[(step.start + at) * lanes]));
    if (!total) return null;
    step.scale = 1 / total;
    rescale(work, step, lanes);
  }
  const end = steps[steps.length - 1].start, means = mixes.map((mix) => mixed(mix, work, end));
  if (onlyMeans) return { means };
  slopes.re.fill(1, end * lanes);
  for (const step of [...steps].reverse()) {
    rescale(slopes, step, lanes);
    eachLive(step, (left, right, result) => {
      addProduct(slopes, left, slopes, result, work, right, lanes);
      addProduct(slopes, right, slopes, result, work, left, lanes);
    });
  }

  const [withEvent, withSlope, chances] = range(3).map(() => new Float64Array(factors.length));
  const flow = complexes(lanes);
  let variance = 0, cell = 0;
  for (const row of rows) {
    let rowPull = 0;
    for (let state = 0; state < row.counts.length; state++, cell++) {
      if (!work.re[cell * lanes]) continue;
      flow.re.fill(0);
      flow.im.fill(0);
      addProduct(flow, 0, work, cell, slopes, cell, lanes);
      const slot = slotStarts[row.variable] + state, first = mixed(mixes[0], flow, 0);
      withEvent[slot] += first;
      withSlope[slot] += mixed(mixes[1], flow, 0);
      chances[slot] += flow.re[0];
      const pull = row.fixed ? 0 : first - means[0] * flow.re[0];
      variance += pull ** 2 / row.counts[state];
      rowPull += pull;
    }
    variance -= rowPull ** 2 / row.total;
  }
  return { means, withEvent, withSlope, chances, variance: Math.max(variance, 0) };
}
