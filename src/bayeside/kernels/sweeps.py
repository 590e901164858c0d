"""Sweeps of blocked Gibbs sampling, over the layout that `network.blocks` describes."""

import math
from typing import Any

import numpy as np

from bayeside.core.arrays import Floats, Integers
from bayeside.kernels.compiling import kernel

# Beside the best state, one this far behind in log probability is lost to rounding.
NEGLIGIBLE = -700.0
RULED_OUT = -1e8


@kernel
def sweep(
    values: Floats,
    factors: Integers,
    members: Integers,
    inputs: Integers,
    buckets: Integers,
    blocks: Integers,
    ancestral: int,
    chances: Floats,
    modes: Integers,
    generator: np.random.Generator,
    burn_in: int,
    draws: int,
    states: Integers,
    sums: Floats,
    scores: Floats,
) -> None:
    """Advance each chain in `states[chain, variable]`, and leave its log probability in `scores`.

    `sums[chain, batch, state slot]` sums the probabilities that states were drawn from.
    After each sweep, two rows of `modes` are picked, and the chain is offered the move
    that swaps their states. That move undoes itself, so only the odds of its two ends matter.
    """
    state, other = np.zeros(states.shape[1], np.uint32), np.zeros(states.shape[1], np.uint32)

    # Inner functions are inlined. Separate kernels would count references on every call.
    def place(factor: Any) -> int:
        index = factors[factor, 0]
        for member in range(factors[factor, 1], factors[factor, 2]):
            index += members[member, 1] * state[members[member, 0]]
        return index

    def log_odds(factor: int) -> float:
        total = values[factors[factor, 0]]
        for member in range(factors[factor, 1], factors[factor, 2] - np.uint32(1)):
            total += values[members[member, 1] + state[members[member, 0]]]
        return total

    def log_outcome(factor: int, odds: float) -> float:
        against = -odds if state[members[factors[factor, 2] - 1, 0]] else odds
        return -(against if against > 0.0 else 0.0) - math.log(1.0 + math.exp(-abs(against)))

    # Chain -1 only works out the blocks whose tables never change.
    for chain in range(-1, len(states)):
        own = chain if chain > 0 else 0
        for variable in range(len(state)):
            state[variable] = states[own, variable]
        for turn in range(-burn_in, draws if chain >= 0 else 1 - burn_in):
            batch = turn * sums.shape[1] // draws if turn > 0 else 0
            counted = 1.0 if turn >= 0 else 0.0
            for block in range(len(blocks)):
                begin, end = blocks[block, 0], blocks[block, 1]
                for bucket in range(begin, end if blocks[block, 2] == (chain < 0) else begin):
                    variable, size = buckets[bucket, 0], buckets[bucket, 1]
                    message = np.uint64(ancestral + bucket)
                    for member in range(factors[message, 1], factors[message, 2]):
                        state[members[member, 0]] = 0
                    for cell in range(buckets[bucket, 6]):
                        row = buckets[bucket, 5] + cell * size
                        for option in range(size):
                            chances[row + option] = 0.0
                        for entry in range(buckets[bucket, 3], buckets[bucket, 4]):
                            factor, stride = inputs[entry, 0], inputs[entry, 1]
                            state[variable] = 0
                            if factors[factor, 3]:
                                rest = log_odds(factor) - values[stride]
                                is_outcome = variable == members[factors[factor, 2] - 1, 0]
                                for option in range(size):
                                    if chances[row + option] > RULED_OUT:
                                        state[variable] = option
                                        effect = values[stride if is_outcome else stride + option]
                                        chances[row + option] += log_outcome(factor, rest + effect)
                            else:
                                index = place(factor)
                                for option in range(size):
                                    chances[row + option] += values[index + option * stride]
                        best, total = -np.inf, 0.0
                        for option in range(size):
                            best = chances[row + option] if chances[row + option] > best else best
                        for option in range(size):
                            gap = chances[row + option] - best
                            weight = math.exp(gap) if NEGLIGIBLE < gap < 0.0 else 1.0 * (gap == 0.0)
                            chances[row + option] = weight
                            total += weight
                        for option in range(size):
                            chances[row + option] /= total
                        if bucket + 1 < end:
                            values[factors[message, 0] + cell] = best + math.log(total)
                        for member in range(factors[message, 2] - 1, factors[message, 1] - 1, -1):
                            state[members[member, 0]] += 1
                            if state[members[member, 0]] < members[member, 2]:
                                break
                            state[members[member, 0]] = 0

                for back in range(end - begin if chain >= 0 else np.uint64(0)):
                    bucket = end - back - np.uint32(1)
                    size, message = buckets[bucket, 1], np.uint64(ancestral + bucket)
                    row = buckets[bucket, 5] + (place(message) - factors[message, 0]) * size
                    # Rounding in the row's total must not push a draw past its last state.
                    left, drawn = generator.random() * (1.0 - 1e-12), 0
                    for option in range(size):
                        chance = chances[row + option]
                        sums[own, batch, buckets[bucket, 2] + option] += counted * chance
                        left -= chance
                        drawn += left >= 0.0
                    state[buckets[bucket, 0]] = drawn

            moving = False
            if len(modes) > 1:
                one = int(generator.random() * len(modes))
                two = (one + 1 + int(generator.random() * (len(modes) - 1))) % len(modes)
                for variable in range(len(state)):
                    now = state[variable]
                    first, second = modes[one, variable], modes[two, variable]
                    other[variable] = second if now == first else first if now == second else now
                    moving |= other[variable] != now
            # Score the present state, then the offered one, then go back if that is refused.
            present = 0.0
            for offered in range(2 if moving else 1 if turn == draws - 1 else 0):
                score = 0.0
                for factor in range(np.uint64(ancestral)):
                    if factors[factor, 3]:
                        score += log_outcome(factor, log_odds(factor))
                    else:
                        score += values[place(factor)]
                # Barker's rule: taking only half of the even trades keeps it from alternating.
                if offered and generator.random() * (1.0 + math.exp(present - score)) < 1.0:
                    scores[own] = score
                    break
                if not offered:
                    scores[own] = present = score
                for variable in range(len(state) if moving else 0):
                    state[variable], other[variable] = other[variable], state[variable]
        for variable in range(len(state) if chain >= 0 else 0):
            states[own, variable] = state[variable]
