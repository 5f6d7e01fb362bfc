// A skill's versions: comparing any with the one that plays, and going back to it.

import { address, go } from "../address.js";
import { query } from "../connection.js";
import { dotted, millimetres, percent, seconds, sentence } from "../format.js";
import { act } from "../notice.js";
import * as ui from "../ui.js";

const { button, el, fill, render } = ui;

export function mountVersions(view, skill) {
  const [comparison, rows] = [el("div.stack"), el("div")];
  fill(view.node, comparison, rows);

  view.follow("change address", async () => {
    const versions = numbered(await query("skill.versions", { skill }).catch(() => []));
    const playing = versions.find(({ plays }) => plays);
    const others = versions.filter(({ plays, undone }) => !plays && !undone);
    const other = others.find(({ number }) => `${number}` === address()[3]) ?? others.at(-1);
    const compared =
      other &&
      (await query("skill.compare", { skill, before: other.version, after: playing.version }));
    view.draw({
      marked: compared?.before.tool,
      others: [],
      radii: null,
      ...(compared && { path: compared.after.tool }),
    });
    render(comparison, compared, () => compared && describe(compared, other, playing));
    render(rows, [versions, other], () =>
      ui.list(versions.toReversed(), (each) => row(skill, each, other)),
    );
  });
}

/** The daemon's ids run through all skills. Each skill's own count from 1 is easier to follow. */
function numbered(versions) {
  const numberOf = (id) => versions.findIndex(({ version }) => version === Number(id)) + 1;
  return versions.map((each, i) => ({
    ...each,
    number: i + 1,
    change: each.change.replace(/(?<=^returning .* to version )\d+$/, numberOf),
  }));
}

const describe = ({ before, after, apart, phase }, other, playing) => [
  ui.facts({
    Apart: millimetres(apart),
    "Most at": apart < 0.001 ? "–" : percent(phase),
    Lasted: seconds(before.duration),
    Lasts: seconds(after.duration),
  }),
  el(
    "p.keys",
    el("span.marked", `Version ${other.number}`),
    el("span", `Version ${playing.number}`),
  ),
];

function row(skill, { version, number, change, plays, undone }, compared) {
  const named = (verb) => ({ "aria-label": `${verb} version ${number}` });
  const revert = () =>
    act("skill.revert", { skill, version }, `${skill} is again as in version ${number}.`);
  const compare = () => go("skills", skill, "versions", number);
  return el(
    "li",
    ui.titled(`Version ${number}`, dotted(sentence(change), undone && "undone")),
    plays && el("span.badge.well", "Plays"),
    !plays &&
      !undone &&
      version !== compared.version &&
      button("Compare", compare, ".quiet.instant", named("Compare")),
    !plays && button("Go back", revert, ".quiet", named("Go back to")),
  );
}
