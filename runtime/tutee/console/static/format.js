// Numbers and phrases, as the page writes them.

export const percent = (share) => `${Math.round(100 * share)}%`;
export const seconds = (value) => `${value.toFixed(1)} s`;
export const millimetres = (metres) => `${Math.round(1000 * metres)} mm`;
export const centimetres = (metres) => Math.round(1000 * metres) / 10;
export const degrees = (radians) => Math.round((180 * radians) / Math.PI) || 0;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clock = (unixTime) => new Date(1000 * unixTime).toLocaleTimeString();

/** Those of the parts that are there, on one line. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** The names in "size, colour". */
export const splitNames = (text) => text.split(",").flatMap((name) => name.trim() || []);

/** The daemon takes two names for one if they differ only in case or spacing. */
export const findName = (names, wanted) => names.find((name) => plain(name) === plain(wanted));

const plain = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();

export function formatValue(value) {
  if (Array.isArray(value)) return value.map(formatValue).join(", ");
  if (typeof value !== "number") return String(value ?? "–");
  return String(Math.abs(value) >= 100 ? Math.round(value) : +value.toPrecision(3));
}
