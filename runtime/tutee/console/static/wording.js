// The daemon's messages name commands. Where the page has a control for one, it names that.

import { sentence } from "./format.js";

const CONTROLS = [
  [/let go and say stop, or run `tutee stop`/gi, "let go and press Hold"],
  [/run `tutee enable`/gi, "press Enable"],
  [/enable me at the console, or with tutee enable/gi, "press Enable"],
  [/use `tutee task watch`/gi, "press Watch on its page"],
  [/begin with `tutee feedback start`/gi, "press Learn from feedback on its page"],
  [/with `tutee feedback start`/gi, "under Learn from feedback, on its page"],
  [
    /give it to feedback.start, or use `--range [^`]*`/gi,
    "give it under Ranges, on the task's page",
  ],
  [/(?<=needs a model\. )Run .*`tutee camera install`/g, "press Install under Camera"],
  [/plug it in, or mend \[camera\] source/gi, "plug it in, or choose another"],
  [/run `tutee press .* 0`/gi, "press No force under Improve"],
  [/run `tutee teacher set`/gi, "fill in Teacher under Tasks"],
  [/run `tutee camera calibrate`/gi, "press Calibrate under Camera"],
  [/(see|run) `tutee camera test`/gi, "look under Camera"],
  [/(see|run) `tutee status`/gi, "look under Health"],
  [/`tutee camera forget`/g, "Forget, under Camera"],
  [/`tutee camera tag`/g, "Tag to print, under Camera"],
];
const IMPORT_OPTION = /`?--(units|columns|rate|gripper|replace)\b`?/g;

export function forPage(message) {
  for (const [command, control] of CONTROLS) {
    message = message.replace(command, (said) =>
      /^[A-Z]/.test(said) ? sentence(control) : control,
    );
  }
  return message.replace(IMPORT_OPTION, (_, option) => sentence(option));
}
