// Numbers and times for people.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** @param {number} value As "1,594". */
export const count = (value) => whole.format(value);

/** @param {number} value As "12.3K". */
export const amount = (value) => compact.format(value < 10 ? Math.round(value * 10) / 10 : value);

/** @param {number} perSecond */
export const rate = (perSecond) => `${amount(perSecond)}/s`;

/** @param {number} share From 0 to 1. */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} time In milliseconds since 1970. */
export const clock = (time) => timeOfDay.format(time);

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${threeDigits.format(ms)} ms`;
  return ms < 120_000 ? `${threeDigits.format(ms / 1000)} s` : `${count(ms / 60_000)} min`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), units.length - 1);
  return `${threeDigits.format(size / 1000 ** power)} ${units[power]}`;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
