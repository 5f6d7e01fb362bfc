// The list of skills, with search, import, undo and redo; or the steps to a first one.

import { go, href } from "../address.js";
import { isOff, move } from "../arm.js";
import { query, request } from "../connection.js";
import { count, sentence } from "../format.js";
import { changeRows } from "../history.js";
import { notify } from "../notice.js";
import { mountSkill } from "../skill/page.js";
import { describeTaught, saveChoices } from "../toolbar.js";
import * as ui from "../ui.js";

const { button, el, fill, render } = ui;
const PAGE = 50; // rows that are built at a time
const RECOVERED = /^recovered( \d+)?$/; // the daemon's name for a recording that a restart cut off
const IMPORT_OPTIONS = { units: "deg,ms", rate: "100", gripper: "0,255", columns: "t,_,j0,j1" };

export default { title: "Skills", mount, mountItem: mountSkill };

function mount(view) {
  let skills = [];
  const search = ui.input("Search", { type: "search", hidden: true, oninput: () => list(PAGE) });
  const chooser = el("input", { type: "file", multiple: true, hidden: true, onchange: chosen });
  const [importing, notes, rows] = [el("div"), el("div.stack"), el("div")];
  const start = firstSteps(view);
  const top = el(
    "div.row.end",
    search,
    button("Import", () => chooser.click()),
  );
  fill(view.node, top, chooser, importing, notes, changeRows(view), start, rows);

  function chosen() {
    if (chooser.files.length) askHowToImport(importing, [...chooser.files]);
    chooser.value = "";
  }

  let shown = PAGE;
  function list(most) {
    shown = most;
    const wanted = search.value.trim().toLowerCase();
    const found = skills.filter(({ skill }) => skill.toLowerCase().includes(wanted));
    const more = `Show more of ${count(found.length, "skill")}`;
    render(rows, [found.slice(0, shown), found.length, skills.length], ([page]) => [
      ui.list(page, row),
      found.length > shown && button(more, () => list(shown + PAGE), ".quiet.instant"),
      skills.length > 0 && !found.length && ui.empty("Nothing found", "No skill has that name."),
    ]);
  }

  view.follow("change", async () => {
    skills = await query("skill.list");
    [search.hidden, start.hidden] = [!skills.length, skills.length > 0];
    render(
      notes,
      skills.filter(({ skill }) => RECOVERED.test(skill)),
      (found) => found.map(recoveredNote),
    );
    list(shown);
  });
}

const row = ({ skill, demos }) =>
  el(
    "li",
    ui.titled(skill, count(demos, "demonstration"), href("skills", skill)),
    button("Play", () => move("skill.play", { skill }), "", { "aria-label": `Play ${skill}` }),
  );

const recoveredNote = ({ skill }) =>
  ui.note(`A restart cut off a recording, which was kept as “${skill}”. Rename it, or remove it.`);

function firstSteps(view) {
  const steps = el("ol.steps");
  view.watch(
    ({ state, recording, robot }) => ({
      at: { on: 3, ended: 4 }[recording.state] ?? (isOff(state) ? 0 : state === "guiding" ? 2 : 1),
      take: robot.simulated ? "Drag the ring on the tool" : "Press Guide, and take the arm",
    }),
    ({ at, take }) => {
      const texts = [
        "Press Enable.",
        `${take} to where the motion begins.`,
        "Press Record.",
        "Show the motion, and press Finish.",
        "Name it. It is then ready to play.",
      ];
      const step = (text, i) =>
        el(i < at ? "li.done" : "li", { "aria-current": i === at && "step" }, text);
      fill(steps, texts.map(step));
    },
  );
  const other = el(
    "p.muted",
    "Or import a recording. To teach among objects, add them under Scene first.",
  );
  return el("div.stack", { hidden: true }, el("h2", "Teach a first skill"), steps, other);
}

function askHowToImport(node, files) {
  const name = ui.nameInput("Skill", {
    name: "skill",
    value: files[0].name.replace(/\.[^.]*$/, ""),
  });
  const send = async ({ how, ...params }) => {
    if (!how) return;
    const body = new FormData();
    for (const file of files) body.append("file", file);
    if (how === "replace") params.replace = "";
    const taught = await (await request("import", params, { method: "POST", body })).json();
    go("skills", taught.skill);
    notify(describeTaught(taught, how));
  };
  const option = ([key, placeholder]) => ui.field(sentence(key), { name: key, placeholder });
  const title = el("span.eyebrow", `Import ${count(files.length, "file")}`);
  const form = ui.form(
    ".card.stack",
    send,
    el(
      "div.row.spread",
      title,
      button("Cancel", () => fill(node), ".quiet.instant"),
    ),
    el("div.row", name, saveChoices(name)),
    el(
      "p.muted",
      "Only where the file does not say: the rate is in Hz, and the gripper is closed,open.",
    ),
    el("div.fields", Object.entries(IMPORT_OPTIONS).map(option)),
  );
  fill(node, form);
  name.select();
}
