// The page's place is the fragment of its address, such as #skills/pour/versions.

import { emit } from "./connection.js";

/** The parts of the address: a tab, and then whatever that tab opens. */
export function address() {
  try {
    return location.hash.slice(1).split("/").map(decodeURIComponent);
  } catch {
    return [""]; // it was mistyped
  }
}

export const href = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;

export function go(...parts) {
  if (href(...parts) === location.hash) return;
  history.pushState(null, "", href(...parts));
  emit("address");
}

addEventListener("hashchange", () => emit("address"));
