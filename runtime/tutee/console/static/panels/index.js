// The tabs, in order, by the first part of their address. A panel is { title, mount(view) }, and
// one that lists things also has mountItem(view, name), for the second part.

import camera from "./camera.js";
import health from "./health.js";
import plans from "./plans.js";
import scene from "./scene.js";
import skills from "./skills.js";
import talk from "./talk.js";
import tasks from "./tasks.js";

export default { skills, scene, camera, plans, tasks, talk, health };
