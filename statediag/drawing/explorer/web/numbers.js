// Numbers as the page prints them, and small sums.

export function figure(value, digits = 4) {
  if (value == null) return "none";
  return String(Number(Number(value.toFixed(12)).toPrecision(digits))).replace("-", "−");
}

export function signed(value) {
  return (value > 0 ? "+" : "") + figure(value);
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function range(first, after) {
  return Array.from({ length: after - first }, (_, offset) => first + offset);
}

export function total(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

export function highest(numbers) {
  return numbers.reduce((most, number) => Math.max(most, number ?? -Infinity), -Infinity);
}

export function addTo(sums, key, amount) {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

/** One of the items, at random in proportion to its weight. */
export function drawn(items, weight) {
  let left = Math.random() * total(items.map(weight));
  for (const item of items) {
    left -= weight(item);
    if (left < 0) return item;
  }
  return items.at(-1);
}
