"""Variable elimination for one patient after another, over what is unknown of that patient.

Tables are cut down to the patient's findings, and those with no finding at or below them are left
out (Shachter 1986, Operations Research 34:871-882). So the work follows the gaps, not the network.
"""

from typing import NamedTuple

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.kernels.compiling import inlined, nonallocating_kernel

# Two numbers above this can be multiplied without underflow.
SAFE_ABOVE = 1e-150
# What a pass does: count each patient's cells, or fill them with probabilities or their logarithms.
COUNTING, PLAIN, LOGARITHMS = range(3)


class Factors(NamedTuple):
    """A table per variable, parents first, and the order in which to sum the variables out."""

    sizes: Integers  # (variable,): its number of states
    starts: Integers  # (variable + 1,): where its table starts among all cells
    first: Integers  # (variable + 1,): where its family starts in `members`
    members: Integers  # the variables of each family
    strides: Integers  # (member,)
    floors: Floats  # (variable,): the least cell of its table but 0
    order: Integers  # the target is last
    ranks: Integers  # (variable,): its place in `order`


class Workspace(NamedTuple):
    """One patient's factors: the cut tables, and then a message from each variable summed out."""

    values: Floats  # the tables' cells, and then the messages'
    grid: Floats  # the product of one bucket, whose own variable runs fastest
    places: Integers  # (cell of the grid,): where in `values` to find its next multiplier
    needed: Flags  # (variable,)
    heads: Integers  # (2 * rank,): a bucket's first factor of one variable, and of several
    links: Integers  # (factor, 4): the next in its bucket or 0, its start, its span of `axes`
    floors: Floats  # (factor,): no cell but 0 is below this
    axes: Integers  # (axis, 2): an unknown variable of a factor, and its stride
    grid_axes: Integers
    steps: Integers  # (variable,): its stride in the factor being multiplied
    entered: Integers  # (variable,): the rank of the last bucket whose grid had it, plus 1


def new_workspace(factors: Factors, cells: Floats, most: int) -> Workspace:
    """Room for a patient whose buckets have `most` cells between them."""
    count, widest = len(factors.sizes), most.bit_length()
    values = np.empty(len(cells) + most)
    values[: len(cells)] = cells
    return Workspace(
        values=values,
        grid=np.empty(most),
        places=np.empty(most, np.uint32),
        needed=np.empty(count, bool),
        heads=np.empty(2 * count, np.uint32),
        links=np.empty((2 * count + 1, 4), np.uint32),
        floors=np.empty(2 * count + 1),
        axes=np.empty((len(factors.members) + count * widest, 2), np.uint32),
        grid_axes=np.empty(count, np.uint32),
        steps=np.zeros(count, np.uint32),
        entered=np.empty(count, np.uint32),
    )


@inlined
def _file(
    factors: Factors, work: Workspace, number: int, start: int, first: int, end: int, floor: float
) -> None:
    """Put a factor in the bucket of whichever of its variables is summed out first."""
    rank = len(factors.order)
    for axis in range(first, end):
        rank = min(rank, factors.ranks[work.axes[axis, 0]])
    head, links = 2 * rank + (end - first > 1), work.links
    links[number, 0], links[number, 1] = work.heads[head], start
    links[number, 2], links[number, 3] = first, end
    work.heads[head], work.floors[number] = number, floor


@inlined
def _cut_tables(factors: Factors, work: Workspace, seen: Integers, zero: float) -> tuple[int, bool]:
    """File the tables that matter. Gives the axes used, and whether no table forbids `seen`."""
    for variable in range(len(seen)):
        work.needed[variable], work.entered[variable] = seen[variable] >= 0, 0
        work.heads[2 * variable] = work.heads[2 * variable + 1] = 0
    work.needed[factors.order[-1]] = True
    end, possible = 0, True
    for variable in range(len(seen) - 1, -1, -1):
        if work.needed[variable]:
            start, first = factors.starts[variable], end
            for member in range(factors.first[variable], factors.first[variable + 1]):
                other, stride = factors.members[member], factors.strides[member]
                # Gaps fall at random, so this is written without a branch.
                work.needed[other] = True
                work.axes[end, 0], work.axes[end, 1] = other, stride
                end += seen[other] < 0
                start += stride * max(seen[other], 0)
            if end > first:
                _file(factors, work, variable + 1, start, first, end, factors.floors[variable])
            else:
                possible &= work.values[start] > zero
    return end, possible


@inlined
def _repeat(numbers: np.ndarray, length: int, times: int, step: int) -> None:
    """Follow the first `length` numbers with copies, each `step` above the one before."""
    for cell in range(np.uint64(length), np.uint64(length * times)):
        numbers[cell] = numbers[cell - np.uint64(length)] + step


@inlined
def _multiply(factors: Factors, work: Workspace, factor: int, width: int, logs: bool) -> None:
    """Multiply the grid, over its first `width` axes, by a factor."""
    for axis in range(work.links[factor, 2], work.links[factor, 3]):
        work.steps[work.axes[axis, 0]] = work.axes[axis, 1]
    work.places[0], cells = work.links[factor, 1], 1
    for axis in range(np.uint64(width)):
        variable = work.grid_axes[axis]
        _repeat(work.places, cells, factors.sizes[variable], work.steps[variable])
        cells *= factors.sizes[variable]
        work.steps[variable] = 0
    for cell in range(np.uint64(cells)):
        value = work.values[work.places[cell]]
        work.grid[cell] = work.grid[cell] + value if logs else work.grid[cell] * value


@inlined
def _normalise(grid: Floats, cells: int) -> float:
    """Make the cells sum to 1, and give the least of them but 0."""
    total, least = 1e-305, 1.0
    for cell in range(cells):
        total += grid[cell]
    for cell in range(cells):
        grid[cell] /= total
        least = min(least, grid[cell]) if grid[cell] else least
    return least


@inlined
def _eliminate(
    factors: Factors, work: Workspace, seen: Integers, mode: int, result: Floats
) -> tuple[int, bool]:
    """Fill one patient's `result`. Gives the cells that it took, and whether that was safe."""
    logs, grid, count = mode == LOGARITHMS, work.grid, len(seen)
    zero, one = (-np.inf, 0.0) if logs else (0.0, 1.0)
    end, possible = _cut_tables(factors, work, seen, zero)
    free, spent = factors.starts[count], 0
    for rank in range(count):
        if not work.heads[2 * rank] | work.heads[2 * rank + 1]:
            continue
        work.grid_axes[0] = variable = factors.order[rank]
        work.entered[variable], size = rank + 1, factors.sizes[variable]
        width, cells, floor = 1, size, 1.0
        for state in range(size):
            grid[state] = one
        # The grid gains axes as factors bring them, so the narrow ones come first.
        for head in range(2 * rank, 2 * rank + 2):
            factor = work.heads[head]
            while factor:
                for axis in range(work.links[factor, 2], work.links[factor, 3]):
                    other = work.axes[axis, 0]
                    if work.entered[other] != rank + 1:
                        work.entered[other], work.grid_axes[width] = rank + 1, other
                        if mode != COUNTING:
                            _repeat(grid, cells, factors.sizes[other], 0)
                        width, cells = width + 1, cells * factors.sizes[other]
                        if spent + cells > len(grid):
                            return spent + cells, True
                if mode != COUNTING:
                    _multiply(factors, work, factor, width, logs)
                if mode == PLAIN and (floor := floor * work.floors[factor]) < SAFE_ABOVE:
                    floor = _normalise(grid, cells)
                    if min(floor, work.floors[factor]) < SAFE_ABOVE:
                        return spent, False
                factor = work.links[factor, 0]
        first, kept, spent = end, 1, spent + cells
        for axis in range(1, width):
            work.axes[end, 0], work.axes[end, 1] = work.grid_axes[axis], kept
            end, kept = end + 1, kept * factors.sizes[work.grid_axes[axis]]
        for cell in range(kept if mode != COUNTING else 0):
            total = zero
            for place in range(np.uint64(cell * size), np.uint64(cell * size + size)):
                total = np.logaddexp(total, grid[place]) if logs else total + grid[place]
            work.values[free + cell] = total
        if width > 1:
            _file(factors, work, count + 1 + rank, free, first, end, floor)
            free += kept
        else:
            possible &= work.values[free] > zero
    known = seen[factors.order[-1]]
    for state in range(len(result)):
        given = grid[state] if known < 0 else one if state == known else zero
        result[state] = given if possible else zero
    return spent, True


@nonallocating_kernel
def sum_product(
    factors: Factors,
    work: Workspace,
    codes: Integers,
    mode: int,
    results: Floats,
    spent: Integers,
    safe: Flags,
) -> None:
    """Fill `results[patient]` with P(target, findings), up to a factor.

    `codes[patient, variable]` has -1 for a gap. A patient has no result if `spent`, the cells of
    their buckets, is more than the workspace has; nor unless `safe`, which says that no state fell
    so far behind another that it may have been lost. Logarithms are always safe.
    """
    for patient in range(len(codes)):
        spent[patient], safe[patient] = _eliminate(
            factors, work, codes[patient], mode, results[patient]
        )
