// Who is teaching.

import { act } from "../notice.js";
import { el, field, fill, form } from "../ui.js";

export function teacherForm(view) {
  const node = el("div.teacher");
  const set = ({ teacher }) =>
    act(
      "teacher.set",
      { teacher: teacher.trim() || null },
      (now) => `${now.teacher || "Nobody in particular"} teaches now.`,
    );
  view.watch(
    ({ teacher }) => teacher,
    (value) => {
      const name = field("Teacher", {
        name: "teacher",
        value,
        maxlength: 100,
        placeholder: "Nobody in particular",
      });
      fill(node, form(".fields", set, name, el("button", "Change")));
    },
  );
  return node;
}
