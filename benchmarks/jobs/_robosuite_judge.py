"""One robosuite task, in robosuite's own environment: it draws the scenes and judges the runs.

Each line of input is a JSON request, and each line of output its answer.
"""

import json
import os
import sys

import numpy as np


def main(task, seed):
    answers, sys.stdout = sys.stdout, sys.stderr
    os.environ.update(MUJOCO_GL="disable", NUMBA_DISABLE_JIT="1")
    import robosuite

    env = robosuite.make(
        task,
        robots="Panda",
        has_renderer=False,
        has_offscreen_renderer=False,
        use_camera_obs=False,
        hard_reset=False,
        seed=int(seed),
    )

    def model():
        return env.sim.model.get_xml()

    def scene():
        env.reset()
        fixed = env.sim.model.body_pos, env.sim.model.body_quat
        return [values.tolist() for values in (env.sim.data.qpos, *fixed)]

    def succeeded(states):
        """At the last state. Wipe counts what has been wiped in `reward`, so that sees each."""
        env.wiped_markers = []
        for state in states if task == "Wipe" else states[-1:]:
            env.sim.data.qpos[:] = np.array(state)
            env.sim.forward()
            env.reward(None)
            if env._check_success():
                return True
        return False

    calls = {call.__name__: call for call in (model, scene, succeeded)}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(calls[name](*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
