// The list of skills, with search, import, undo and redo.

import { emit, on, query, request } from "../connection.js";
import { changeRow, latestChanges, redoButton, undoButton } from "../history.js";
import { viewer } from "../viewer/viewer.js";
import { play } from "../toolbar.js";
import * as ui from "../ui.js";
import { showSkill } from "./skill.js";

const { button, el, fill, notify } = ui;
const PAGE = 50; // rows that are built at a time

export default { title: "Skills", mount };

function mount(root) {
  let skills = [];
  let opened = "";
  let shown = PAGE;
  let drawn;
  const search = ui.input("Search", { type: "search", oninput: () => list(PAGE) });
  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: askForName });
  const [importing, rows, detail] = [el("div"), el("div"), el("div.stack")];
  const changes = el("div.stack");
  const overview = el(
    "div.stack",
    el(
      "div.row",
      search,
      button("Import", () => picker.click()),
    ),
    picker,
    importing,
    changes,
    rows,
  );
  fill(root, overview, detail);

  const refresh = ui.refresher(async () => {
    const [before, wanted] = [JSON.stringify(skills), opened];
    skills = await query("skill.list");
    if (!rows.firstChild || JSON.stringify(skills) !== before) list(shown);
    if (wanted !== opened) return; // that list may be older than the skill, and another follows
    const entry = skills.find(({ skill }) => skill === opened);
    if (drawn === (drawn = JSON.stringify(entry ?? null))) return; // an edit under way stays
    const name = (opened = entry?.skill ?? "");
    if (name) await showSkill(detail, name, open, () => name === opened);
    else viewer.show(root, {});
    if (name !== opened) return;
    overview.hidden = Boolean(name);
    detail.hidden = !name;
    emit("skill.opened", name);
  });

  function open(name) {
    [opened, drawn] = [name, undefined];
    return refresh();
  }

  function list(most) {
    shown = most;
    const wanted = search.value.trim().toLowerCase();
    const found = skills.filter(({ skill }) => skill.toLowerCase().includes(wanted));
    const more = `Show more of ${ui.count(found.length, "skill")}`;
    fill(
      rows,
      el("ul.list", found.slice(0, shown).map(row)),
      found.length > shown && button(more, () => list(shown + PAGE), ".quiet.instant"),
      !skills.length && ui.empty("No skills yet", "Press Record and show one, or import a file."),
      skills.length > 0 && !found.length && ui.empty("Nothing found", "No skill has that name."),
    );
  }

  function row({ skill, demos, duration }) {
    const about = `${ui.count(demos, "demonstration")} · ${ui.seconds(duration)}`;
    return el(
      "li",
      button([el("span.name", skill), el("span.muted", about)], () => open(skill), ".entry.instant"),
      button("Play", () => play(skill), "", { "aria-label": `Play ${skill}` }),
    );
  }

  function askForName() {
    const files = [...picker.files];
    picker.value = "";
    if (!files.length) return;
    const value = files[0].name.replace(/\.[^.]*$/, "");
    const name = ui.input("Skill", { required: true, maxlength: 100, value });
    const units = ui.input("Units: deg,ms", { title: "Only if the file names none" });
    const send = async () => {
      const body = new FormData();
      for (const file of files) body.append("file", file);
      const params = { skill: name.value, units: units.value };
      const taught = await (await request("import", params, { method: "POST", body })).json();
      fill(importing);
      notify([`Learned ${taught.skill}.`, ...taught.notes].join(" "));
      await open(taught.skill);
    };
    const title = el("span.eyebrow", `Import ${ui.count(files.length, "file")}`);
    const cancel = button("Cancel", () => fill(importing), ".quiet.instant");
    const fields = ui.form(send, name, units, el("button.primary", "Add"));
    fill(importing, el("div.card", el("div.row.spread", title, cancel), fields));
    name.select();
  }

  const refreshChanges = ui.refresher(async () =>
    ui.render(changes, await latestChanges(), ({ toUndo, toRedo }) => [
      toUndo && changeRow(toUndo, undoButton(toUndo)),
      toRedo && changeRow(toRedo, redoButton(toRedo)),
    ]),
  );

  on("connected change", refresh);
  on("connected change", refreshChanges);
  on("skill.open", open);
  root.addEventListener("shown", () => open(opened)); // another panel may have drawn its paths
}
