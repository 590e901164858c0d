"""Running a circuit (see `network.circuit`) forwards and backwards, a patient at a time.

Only the part of the circuit that touches a patient's gaps is run: a table whose variables are all
known is a constant, and cancels. That part is first written on a tape, as products of two nodes.
A node is a table's cell, the number 1, or an entry of a step's result. Each has a mass, which is
its value in the plain circuit, and for each wave the mean of the factors behind that mass.

These loops are compiled by their caller, so that one patient can do without loading the compiler.
"""

import math
from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers

RESCALE_BELOW = 1e-30
# The source of a factor that is the same whatever the gaps hold.
CONSTANT = -1


class Layout(NamedTuple):
    """Tables and their circuit. Factors are numbered: the tables, 1, then each step's result."""

    sizes: Integers  # (variable,)
    first_slots: Integers  # (variable,): a slot numbers one state of one variable
    first_cells: Integers  # (variable,)
    scopes: Integers  # (variable, axis): its table's variables, its own first, and then -1
    steps: Integers  # (step, left factor/right factor/variable summed out or -1)
    cells: Floats  # (cell,)
    counts: Floats  # (cell,)
    owners: Integers  # (cell,): its table's variable
    slots: Integers  # (cell,): that variable's state
    rows: Integers  # (cell,): its row, among those of all tables
    row_counts: Floats  # (row,)


class Tape(NamedTuple):
    """One patient's products, `result += left * right`."""

    nodes: Integers  # (product, left/right/result)
    shares: Floats  # (product,): of its result's mass
    masses: Floats  # (node,)
    # By factor: the factor that it equals, its first node, and its axes over unknown states.
    sources: Integers
    starts: Integers
    widths: Integers
    axes: Integers  # (factor, axis, variable/stride)
    totals: Integers  # the nodes that are left when a group of linked gaps is summed out


class Waves(NamedTuple):
    """Complex numbers, each array shaped (row, real/imaginary, wave)."""

    values: Floats  # a row for each slot's factor, one of ones, and then the results' nodes
    slopes: Floats  # of the last node's value, along each of those
    amplitudes: Floats  # (function, real/imaginary, wave)
    steady: Floats  # (function,): the part that is no wave
    first: float  # the frequency of the first wave
    step: float  # and how much greater each next one is


class Expectations(NamedTuple):
    """What `expectations` fills. It starts as zeros, and an array with no rows is not wanted."""

    means: Floats  # (patient, function): NaN for impossible findings
    chances: Floats  # (patient, slot): each state's probability
    by_state: Floats  # (patient, function, slot): the part of the mean that comes with the state
    variances: Floats  # (patient,): of the first mean, by the delta method


def expectations(
    layout: Layout,
    tape: Tape,
    waves: Waves,
    sums: Floats,
    patients: Integers,
    codes: Integers,
    unknown: Flags,
    phases: Floats,
    found: Expectations,
) -> None:
    """Expected values of two functions of the states, given the findings of these `patients`.

    A function is its steady part, plus the real part of the sum over waves of its amplitude,
    times exp(i × frequency × `phases[patient]`), times the product of the states' factors over
    the variables marked `unknown[patient, variable]`. `codes` is shaped alike, with -1 for a gap.
    `sums` is scratch space, of zeros: (chance/by cell/by row of a table, node).

    The backward pass is that of Darwiche (2003), J ACM 50:280; the variance under Dirichlet counts
    that of Van Allen et al. (2008), Artificial Intelligence 172:483.
    """
    unit, ones = len(layout.cells), found.chances.shape[1]
    count, chance, values, slopes = waves.values.shape[2], sums[0], waves.values, waves.slopes
    for patient in patients:
        states, vague = codes[patient], unknown[patient]
        length, end = _record(layout, tape, states, vague)
        if length < 0:
            found.means[patient, 0] = np.nan
            continue
        root, mean, other = ones + end - 1 - unit, 0.0, 0.0
        if count:
            for row in range(ones + 1, root + 1):
                for wave in range(count):
                    values[row, 0, wave] = values[row, 1, wave] = 0.0
                    slopes[row, 0, wave] = slopes[row, 1, wave] = 0.0
            for product in range(length):
                left, right, result = _rows(layout, tape, vague, product, ones)
                _add_product(values[result], values[left], values[right], tape.shares[product])
            first, step = waves.first * phases[patient], waves.step * phases[patient]
            phase = complex(math.cos(first), math.sin(first))
            turn = complex(math.cos(step), math.sin(step))
            for wave in range(count):
                slopes[root, 0, wave], slopes[root, 1, wave] = phase.real, phase.imag
                phase *= turn
            mean, other = _mix(waves.amplitudes, slopes[root], values[root], values[ones])
        mean, other = mean + waves.steady[0], other + waves.steady[1]
        found.means[patient, 0], found.means[patient, 1] = mean, other
        if not len(found.chances):
            continue

        for node in range(unit + 1, end):
            chance[node] = node == end - 1
        for product in range(length - 1, -1, -1):
            nodes, share = tape.nodes[product], tape.shares[product]
            through, first, second = chance[nodes[2]] * share, 0.0, 0.0
            left, right, result = _rows(layout, tape, vague, product, ones) if count else (0, 0, 0)
            if count and min(nodes[0], nodes[1]) < unit:
                first, second = _mix(waves.amplitudes, slopes[result], values[left], values[right])
                first = first * share + waves.steady[0] * through
                second = second * share + waves.steady[1] * through
            for side in range(2):
                node = nodes[side]
                if node > unit:
                    chance[node] += through
                    if count:
                        own, by = (right, left) if side else (left, right)
                        _add_product(slopes[own], slopes[result], values[by], share)
                elif node < unit:
                    slot = layout.slots[node]
                    found.chances[patient, slot] += through
                    if count:
                        found.by_state[patient, 0, slot] += first
                        found.by_state[patient, 1, slot] += second
                        sums[1, node] += first - mean * through
                        sums[2, layout.rows[node]] += first - mean * through
        for variable in range(len(states)):
            if states[variable] >= 0:
                slot = layout.first_slots[variable] + states[variable]
                found.chances[patient, slot] = 1.0
                if count:
                    found.by_state[patient, 0, slot], found.by_state[patient, 1, slot] = mean, other
        variance = 0.0
        for product in range(length if count else 0):
            for side in range(2):
                node = tape.nodes[product, side]
                if node < unit:
                    row = layout.rows[node]
                    variance += sums[1, node] ** 2 / layout.counts[node]
                    variance -= sums[2, row] ** 2 / layout.row_counts[row]
                    sums[1, node] = sums[2, row] = 0.0
        found.variances[patient] = variance


def _record(layout: Layout, tape: Tape, states: Integers, vague: Flags) -> tuple[int, int]:
    """Write the tape. Gives its length, or -1 for impossible findings, and where its nodes end."""
    sizes, nodes, masses, axes = layout.sizes, tape.nodes, tape.masses, tape.axes
    unit, one, totals = len(layout.cells), len(sizes), 0
    for table in range(one):
        start, stride, width = layout.first_cells[table], 1, 0
        for axis in range(layout.scopes.shape[1]):
            variable = layout.scopes[table, axis]
            if variable < 0:
                break
            # Written for every axis and kept for the open ones, which spares a branch.
            axes[table, width, 0], axes[table, width, 1] = variable, stride
            width += states[variable] < 0
            start += stride * max(states[variable], 0)
            stride *= sizes[variable]
        tape.sources[table] = table if width else CONSTANT
        tape.starts[table], tape.widths[table] = start, width
        if masses[start] == 0.0 and not width:
            return -1, 0
        if vague[table] and not width:
            tape.totals[totals] = start
            totals += 1
    tape.sources[one], tape.starts[one], tape.widths[one] = CONSTANT, unit, 0

    length, end = 0, unit + 1
    for step in range(len(layout.steps)):
        left, right = tape.sources[layout.steps[step, 0]], tape.sources[layout.steps[step, 1]]
        left, right = max(left, right), min(left, right)
        factor, summed = one + 1 + step, layout.steps[step, 2]
        tape.sources[factor] = left
        if left == CONSTANT or (right == CONSTANT and (summed < 0 or states[summed] >= 0)):
            continue
        right = one if right == CONSTANT else right
        nodes[length, 0], nodes[length, 1] = tape.starts[left], tape.starts[right]
        nodes[length, 2], products, size, width = end, 1, 1, 0
        for axis in range(tape.widths[left] + tape.widths[right]):
            later = axis - tape.widths[left]
            variable = axes[left, axis, 0] if later < 0 else axes[right, later, 0]
            by_left, by_right = _stride(tape, left, variable), _stride(tape, right, variable)
            if later >= 0 and by_left:
                continue
            by_result = 0
            if variable != summed:
                axes[factor, width, 0], axes[factor, width, 1] = variable, size
                by_result, size, width = size, size * sizes[variable], width + 1
            for product in range(length, length + products * (sizes[variable] - 1)):
                nodes[product + products, 0] = nodes[product, 0] + by_left
                nodes[product + products, 1] = nodes[product, 1] + by_right
                nodes[product + products, 2] = nodes[product, 2] + by_result
            products *= sizes[variable]

        for node in range(end, end + size):
            masses[node] = 0.0
        begun, total = length, 0.0
        for product in range(begun, begun + products):
            mass = masses[nodes[product, 0]] * masses[nodes[product, 1]]
            if mass > 0.0:
                for side in range(3):
                    nodes[length, side] = nodes[product, side]
                masses[nodes[product, 2]] += mass
                tape.shares[length], total, length = mass, total + mass, length + 1
        if total == 0.0:
            return -1, 0
        for product in range(begun, length):
            tape.shares[product] /= masses[nodes[product, 2]]
        for node in range(end, end + size if total < RESCALE_BELOW else end):
            masses[node] /= total
        tape.sources[factor] = factor if width else CONSTANT
        tape.starts[factor], tape.widths[factor], tape.totals[totals] = end, width, end
        totals, end = totals + (not width), end + size

    # The groups are independent, so their means multiply.
    last = unit
    for group in range(max(totals, 1)):
        nodes[length, 0], nodes[length, 1] = last, tape.totals[group] if totals else unit
        nodes[length, 2], tape.shares[length] = end, 1.0
        last, length, end = end, length + 1, end + 1
    return length, end


def _stride(tape: Tape, factor: int, variable: int) -> int:
    stride = 0
    for axis in range(tape.widths[factor]):
        stride += tape.axes[factor, axis, 1] * (tape.axes[factor, axis, 0] == variable)
    return stride


def _rows(
    layout: Layout, tape: Tape, vague: Flags, product: int, ones: int
) -> tuple[int, int, int]:
    """Where the waves of a product's nodes are."""
    unit, nodes = len(layout.cells), tape.nodes[product]
    left, right = ones + max(nodes[0] - unit, 0), ones + max(nodes[1] - unit, 0)
    if nodes[0] < unit and vague[layout.owners[nodes[0]]]:
        left = layout.slots[nodes[0]]
    if nodes[1] < unit and vague[layout.owners[nodes[1]]]:
        right = layout.slots[nodes[1]]
    return left, right, ones + nodes[2] - unit


def _add_product(target: Floats, left: Floats, right: Floats, share: float) -> None:
    for wave in range(target.shape[1]):
        a, b, c, d = left[0, wave], left[1, wave], right[0, wave], right[1, wave]
        target[0, wave] += share * (a * c - b * d)
        target[1, wave] += share * (a * d + b * c)


def _mix(amplitudes: Floats, slope: Floats, left: Floats, right: Floats) -> tuple[float, float]:
    """For each function, the real part of the sum over waves of the product of all four."""
    first = second = 0.0
    for wave in range(slope.shape[1]):
        a, b, c, d = left[0, wave], left[1, wave], right[0, wave], right[1, wave]
        a, b, c, d = a * c - b * d, a * d + b * c, slope[0, wave], slope[1, wave]
        a, b = a * c - b * d, a * d + b * c
        first += amplitudes[0, 0, wave] * a - amplitudes[0, 1, wave] * b
        second += amplitudes[1, 0, wave] * a - amplitudes[1, 1, wave] * b
    return first, second


HELPERS = (_record, _stride, _rows, _add_product, _mix)
