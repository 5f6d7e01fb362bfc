import os

os.environ.setdefault("MUJOCO_GL", "osmesa")  # MuJoCo reads it when it is first imported
