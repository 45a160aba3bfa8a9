"""The Markov chain that a policy makes of the states it reaches, and its expected visits.

Everything here is a kernel helper. Visits are found one strongly connected block at a time, by
the subtraction-free elimination of Grassmann, Taksar and Heyman (1985), which stays accurate
however rarely a loop is left.
"""

from typing import NamedTuple

import numpy as np

from statediag.graph.graph import GraphArrays
from statediag.support.arrays import Bools, Floats, Ints
from statediag.support.kernels import helper

# What solving a chain finds. Only with EXISTS is there a return.
EXISTS, UNSET, MEMORY_LOOP, NEVER_ENDS, LARGE_BLOCK = range(5)

LARGEST_BLOCK = 1200  # a larger one is left to a sparse solver


class Options(NamedTuple):
    """A policy for kernels: percept p takes `choice[first[p]:first[p + 1]]` with `weight`."""

    first: Ints  # (percepts + 1,) int64
    choice: Ints  # int32, or -1 for no action
    weight: Floats


class Chain(NamedTuple):
    """The reached states, breadth first, linked by discounted probabilities."""

    state: Ints  # (reached,) its number in the graph
    start: Floats  # (reached,)
    first: Ints  # (reached + 1,) into target and weight
    target: Ints
    weight: Floats
    leak: Floats  # (reached,) what ends or is discounted away in one step
    reward: Floats  # (reached,) the expected task reward
    writes: Floats  # (reached,) the probability of a memory action
    moves: Floats  # (reached,) the probability of a task action
    unset: Bools  # (reached,) whether the policy has no action there


@helper
def reach(arrays: GraphArrays, options: Options, place: Ints, queue: Ints) -> tuple[int, int]:
    """Fill `queue` with the reached states and `place` (all -1 before) with their positions.

    Returns the numbers of reached states and of links between them.
    """
    reached, links, head = 0, 0, 0
    for state in arrays.start_state:
        if place[state] < 0:
            place[state], queue[reached] = reached, state
            reached += 1
    while head < reached:
        state = queue[head]
        head += 1
        percept = arrays.percept[state]
        for option in range(options.first[percept], options.first[percept + 1]):
            if options.choice[option] < 0:
                continue
            row = arrays.first_row[state] + options.choice[option]
            for outcome in range(arrays.first_outcome[row], arrays.first_outcome[row + 1]):
                following = arrays.successor[arrays.first_successor[state] + arrays.link[outcome]]
                if following >= 0:
                    links += 1
                    if place[following] < 0:
                        place[following], queue[reached] = reached, following
                        reached += 1
    return reached, links


@helper
def link_up(arrays: GraphArrays, options: Options, place: Ints, states: Ints, links: int) -> Chain:
    """The chain over the `states` that `reach` found. It clears `place` for the next policy."""
    size = len(states)
    first, target, weight = np.zeros(size + 1, np.int64), np.empty(links, np.int32), np.empty(links)
    start, leak, reward = np.zeros(size), np.zeros(size), np.zeros(size)
    writes, moves, unset = np.zeros(size), np.zeros(size), np.ones(size, np.bool_)
    for index in range(len(arrays.start_state)):
        start[place[arrays.start_state[index]]] += arrays.start_probability[index]
    count = 0
    for here in range(size):
        state = states[here]
        percept = arrays.percept[state]
        for option in range(options.first[percept], options.first[percept + 1]):
            if options.choice[option] < 0:
                continue
            unset[here] = False
            row, share = arrays.first_row[state] + options.choice[option], options.weight[option]
            writes[here] += share if arrays.row_writes[row] else 0.0
            moves[here] += share if arrays.row_moves[row] else 0.0
            for outcome in range(arrays.first_outcome[row], arrays.first_outcome[row + 1]):
                following = arrays.successor[arrays.first_successor[state] + arrays.link[outcome]]
                chance = share * arrays.probability[outcome]
                reward[here] += chance * arrays.reward[outcome]
                kept = arrays.row_discount[row] if following >= 0 else 0.0
                leak[here] += chance * (1.0 - kept)
                if following >= 0 and following != state:
                    target[count], weight[count] = place[following], chance * kept
                    count += 1
        first[here + 1] = count
    for state in states:
        place[state] = -1
    return Chain(states, start, first, target, weight, leak, reward, writes, moves, unset)


@helper
def strong_blocks(first: Ints, target: Ints) -> tuple[Ints, Ints]:
    """The nodes ordered so that links lead only onwards or within a block, and block lengths.

    A block's length stands at the position of its first node. This is Tarjan's algorithm.
    """
    size = len(first) - 1
    order, length = np.empty(size, np.int64), np.zeros(size, np.int64)
    number, low = np.zeros(size, np.int64), np.zeros(size, np.int64)
    path, cursor = np.empty(size, np.int64), np.empty(size, np.int64)
    # The nodes of open blocks fill `order` from the front, finished blocks from the back.
    opened, finished = 0, size
    for root in range(size):
        depth = -1 if number[root] else 0
        path[0] = root
        while depth >= 0:
            node = path[depth]
            if number[node] == 0:
                order[opened], cursor[node] = node, first[node]
                opened += 1
                number[node] = low[node] = opened
            if cursor[node] < first[node + 1]:
                other = target[cursor[node]]
                if number[other] == 0:
                    depth += 1
                    path[depth] = other
                else:
                    low[node] = min(low[node], low[other])
                    cursor[node] += 1
                continue
            depth -= 1
            if low[node] == number[node]:
                members = opened - number[node] + 1
                for _ in range(members):
                    opened, finished = opened - 1, finished - 1
                    order[finished] = order[opened]
                    low[order[finished]] = size + 1
                length[finished] = members
    return order, length


@helper
def _eliminate(block: Floats, leaving: Floats, inflow: Floats) -> None:
    """Turn `inflow` into the visits of a block, given what leaves it from each state."""
    for last in range(len(inflow) - 1, -1, -1):
        onward = block[last]
        lowest = 0
        while lowest < last and onward[lowest] == 0.0:
            lowest += 1
        out = leaving[last]
        for other in range(lowest, last):
            out += onward[other]
        for other in range(last):
            inflow[other] += inflow[last] * onward[other] / out
            if block[other, last] != 0.0:
                share = block[other, last] / out
                leaving[other] += share * leaving[last]
                changed, added = block[other, lowest:last], onward[lowest:last]
                for column in range(last - lowest):
                    changed[column] += share * added[column]
        leaving[last] = out
    for state in range(len(inflow)):
        for other in range(state):
            inflow[state] += inflow[other] * block[other, state]
        inflow[state] /= leaving[state]


@helper
def _solve_block(chain: Chain, members: Ints, position: Ints, visits: Floats) -> None:
    """Replace what flows into each member, in `visits`, by its visits."""
    size, base = len(members), position[members[0]]
    block, leaving, inflow = np.zeros((size, size)), np.empty(size), np.empty(size)
    for index in range(size):
        here = members[index]
        leaving[index], inflow[index] = chain.leak[here], visits[here]
        for link in range(chain.first[here], chain.first[here + 1]):
            other = position[chain.target[link]] - base
            if other < size:
                block[index, other] += chain.weight[link]
            else:
                leaving[index] += chain.weight[link]
    _eliminate(block, leaving, inflow)
    for index in range(size):
        visits[members[index]] = inflow[index]


@helper
def solve_chain(chain: Chain, largest_block: int) -> tuple[int, int, Floats]:
    """What was found (EXISTS...), the graph state to blame if any, and the discounted visits."""
    visits = chain.start.copy()
    for here in range(len(visits)):
        if chain.unset[here]:
            return UNSET, int(chain.state[here]), visits
    order, length = strong_blocks(chain.first, chain.target)
    position = np.empty(len(order), np.int64)
    for index in range(len(order)):
        position[order[index]] = index
    found, begin = EXISTS, 0
    while begin < len(order):
        end = begin + length[begin]
        leaving, moves = 0.0, 0.0
        for index in range(begin, end):
            here = order[index]
            leaving, moves = leaving + chain.leak[here], moves + chain.moves[here]
            for link in range(chain.first[here], chain.first[here + 1]):
                leaving += chain.weight[link] if position[chain.target[link]] >= end else 0.0
        if leaving == 0.0:
            return NEVER_ENDS if moves else MEMORY_LOOP, int(chain.state[order[end - 1]]), visits
        if end - begin == 1:
            visits[order[begin]] /= leaving
        elif end - begin > largest_block:
            found = LARGE_BLOCK
        elif found == EXISTS:
            _solve_block(chain, order[begin:end], position, visits)
        for index in range(begin, end):
            here = order[index]
            for link in range(chain.first[here], chain.first[here + 1]):
                if position[chain.target[link]] >= end:
                    visits[chain.target[link]] += visits[here] * chain.weight[link]
        begin = end
    return found, -1, visits
