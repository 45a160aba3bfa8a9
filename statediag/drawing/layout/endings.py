"""Adding the ends to an order, next to their cards and where no line has to cross theirs."""

from collections import defaultdict
from collections.abc import Sequence

from statediag.drawing.layout.order import Item, Order
from statediag.drawing.paint.links import Link

Fans = dict[Item, list[Item]]  # from a card to its ends


def add_ends(order: Order, links: Sequence[Link]) -> None:
    """Each card's ends lie side by side in the order of its actions, so that cards compare."""
    edges = [link.edge for link in links if link.edge.id not in order.chains]
    by_row: dict[int, dict[Item, dict[str, Item]]] = defaultdict(lambda: defaultdict(dict))
    for edge in sorted(edges, key=lambda edge: edge.choices.min()):
        card = Item("card", edge.source)
        by_row[order.row_of[card]][card][edge.id] = Item("end", edge.target)
    for row in sorted(by_row, reverse=True):
        fans = {card: list(ends.values()) for card, ends in by_row[row].items()}
        if row + 1 == len(order.rows) or any(_best_slot(order, card)[0] for card in fans):
            order.insert_row(row + 1, _row_between(order, row, fans))
        for card, ends in by_row[row].items():
            if fans[card][0] not in order.row_of:
                slot = _best_slot(order, card)[2]
                order.rows[row + 1][slot:slot] = fans[card]
                order.row_of.update(dict.fromkeys(fans[card], row + 1))
            order.chains.update({name: [card, end] for name, end in ends.items()})


def _best_slot(order: Order, card: Item) -> tuple[int, int, int]:
    """The crossings, rank and index of the best place in the next row: the outermost free one."""
    row = order.row_of[card]
    place, steps = order.rows[row].index(card), order.steps(row)
    home = _boxes(order.rows[row])[place]
    boxes = _boxes(order.rows[row + 1])
    outward = 1 if order.offset(card) < 0 else -1
    return min(
        (sum(a < place if b >= slot else a > place for a, b in steps), outward * slot, slot)
        for slot, box in enumerate(boxes)
        if box == (home if home in boxes else None)
    )


def _boxes(row: list[Item]) -> list[str | None]:
    """For the gap before each item and after the last, the box that it lies in."""
    boxes: list[str | None] = [None]
    for item in row:
        boxes.append({"open": item.id, "close": None}.get(item.kind, boxes[-1]))
    return boxes


def _row_between(order: Order, row: int, fans: Fans) -> list[Item]:
    """A new row after `row`, with its ends and a bend in each line that passes."""
    onward = defaultdict(list)
    for name, chain in order.chains.items():
        step = row - order.row_of[chain[0]]
        if 0 <= step < len(chain) - 1:
            bend = Item("pass", name, row)
            onward[chain[step]].append((order.offset(chain[step + 1]), bend))
            chain.insert(step + 1, bend)
    following = order.rows[row + 1] if row + 1 < len(order.rows) else []
    items = []
    for item in order.rows[row]:
        if item.kind in ("open", "close"):
            items += [item] * (item in following)
            continue
        # Lines that go straight on keep to the inside, which leaves the outside to the ends.
        here = order.offset(item)
        split = here - 1.5 if here < 0 else here + 1.5
        bends = sorted(onward[item])
        items += [bend for goal, bend in bends if goal < split]
        items += fans.get(item, [])
        items += [bend for goal, bend in bends if goal >= split]
    return items
