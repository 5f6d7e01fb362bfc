"""MJCF files for the tests."""

from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

# Torque actuators, a slide, a gear, axes off their bodies' origins, and a zero that is not zero.
CRANE = """
<mujoco>
  <compiler angle="radian"/>
  <default><geom type="capsule" size="0.02" contype="0" conaffinity="0"/></default>
  <worldbody>
    <body pos="0.1 0 0.5" euler="0 0 0.3">
      <joint name="swing" range="-3 3" frictionloss="0.1"/>
      <geom fromto="0 0 -0.1 0 0 0"/>
      <body pos="0 0.05 0">
        <joint name="lift" pos="0 0 0.02" axis="0 1 0" range="-1.5 1.5" ref="0.2" damping="2"/>
        <geom fromto="0 0 0 0.3 0 0"/>
        <body pos="0.3 0 0" euler="0.4 0 0">
          <joint name="reach" type="slide" axis="1 0 0" range="-0.5 0.5"/>
          <geom fromto="0 0 0 0.1 0 0"/>
          <site name="tcp" pos="0.15 0 0" euler="0.2 1.5707963267948966 0"/>
          <body name="jaw" pos="0.1 0 0">
            <joint name="jaw" type="slide" axis="0 1 0" range="0 0.04"/>
            <geom size="0.005" fromto="0 0 0 0.05 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="swing" gear="10" ctrlrange="-3 3"/>
    <motor joint="lift" ctrlrange="-30 30"/>
    <motor joint="reach"/>
    <motor name="jaw" joint="jaw" ctrlrange="-5 5"/>
  </actuator>
</mujoco>
"""

# As on robosuite's Panda: an actuator for each finger, with mirrored ranges, and a prefixed site.
# The block is off the middle of the fingers, on a slide; the conveyor is no part of the arm.
TWO_FINGERS = """
<mujoco>
  <default><geom type="box" size="0.01 0.005 0.01" contype="0" conaffinity="0"/></default>
  <worldbody>
    <body pos="0 0 0.5">
      <joint name="reach" type="slide" axis="1 0 0" range="-0.5 0.5" frictionloss="2"/>
      <geom mass="1"/>
      <site name="gripper0_right_grip_site" pos="0 0 -0.05"/>
      <body pos="0 0.005 -0.05">
        <joint name="left" type="slide" axis="0 1 0" range="0 0.04" damping="100" armature="1"/>
        <geom contype="1"/>
      </body>
      <body pos="0 -0.005 -0.05">
        <joint name="right" type="slide" axis="0 1 0" range="-0.04 0" damping="100" armature="1"/>
        <geom contype="1"/>
      </body>
    </body>
    <body pos="0.2 0.01 0.45">
      <joint name="block" type="slide" axis="0 1 0" damping="10" armature="1"/>
      <geom size="0.03 0.02 0.02" conaffinity="1"/>
    </body>
    <body><joint name="conveyor" type="slide" range="0 1"/><geom/></body>
  </worldbody>
  <actuator>
    <motor joint="reach" ctrlrange="-80 80"/>
    <position name="left" joint="left" kp="1000" ctrlrange="0 0.04" forcerange="-20 20"/>
    <position name="right" joint="right" kp="1000" ctrlrange="-0.04 0" forcerange="-20 20"/>
    <motor name="conveyor" joint="conveyor"/>
  </actuator>
</mujoco>
"""

# As on a Robotiq 2F: a tendon closes two four-bar linkages, whose other joints are passive.
_FOUR_BAR = """
      <body pos="0 0 -0.02" euler="0 0 TURN">
        <body pos="0 0.035 0">
          <joint name="SIDE" axis="-1 0 0" range="0 0.8"/>
          <geom pos="0 0 -0.02" size="0.01 0.003 0.02"/>
          <body name="SIDE_pad" pos="0 0 -0.04">
            <joint axis="1 0 0"/>
            <geom pos="0 0 -0.025" size="0.01 0.003 0.025"/>
          </body>
        </body>
        <body name="SIDE_bar" pos="0 0.055 0.01">
          <joint axis="-1 0 0"/>
          <geom pos="0 0 -0.02" size="0.01 0.002 0.02"/>
        </body>
      </body>
"""
LINKAGE = f"""
<mujoco>
  <compiler angle="radian"/>
  <option gravity="0 0 0"/>
  <default>
    <geom type="box" conaffinity="0"/><joint armature="0.001" damping="0.01"/>
    <equality solref="0.005 1" solimp="0.95 0.99 0.001"/>
  </default>
  <worldbody>
    <body pos="0 0 0.5">
      <joint name="reach" type="slide" axis="1 0 0" range="-0.5 0.5"/>
      <geom size="0.02 0.06 0.01"/>
      <site name="pinch" pos="0 0 -0.09"/>
      {_FOUR_BAR.replace("SIDE", "left").replace("TURN", "0")}
      {_FOUR_BAR.replace("SIDE", "right").replace("TURN", "3.14159265")}
    </body>
  </worldbody>
  <tendon>
    <fixed name="both"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed>
  </tendon>
  <equality>
    <connect body1="left_bar" body2="left_pad" anchor="0 0 -0.045"/>
    <connect body1="right_bar" body2="right_pad" anchor="0 0 -0.045"/>
    <joint joint1="left" joint2="right"/>
  </equality>
  <actuator>
    <motor joint="reach"/>
    <position tendon="both" kp="100" ctrlrange="0 0.8" forcerange="-2 2"/>
  </actuator>
</mujoco>
"""


def fr3_assets():
    return Path(find_spec("franky_sim").origin).with_name("assets")


def drop_looks(root):
    """Removes the meshes that are only to be seen, which take seconds to load."""
    for parent in list(root.iter()):
        for child in list(parent):
            if child.get("class") == "visual" and child.tag == "geom":
                parent.remove(child)
    used = {geom.get("mesh") for geom in root.iter("geom")}
    for asset in root.iter("asset"):
        for mesh in asset.findall("mesh"):
            if mesh.get("name", Path(mesh.get("file")).stem) not in used:
                asset.remove(mesh)


BESIDE_POST = [-1.5, 0, 0, -1.57, 0, 1.57, 0.785]  # the hand is just short of it


def write_fr3(folder, cube=False, post=False):
    """franky-sim's FR3, which has position actuators. The cube is fixed between its fingers."""
    root = ElementTree.parse(fr3_assets() / "fr3.xml").getroot()
    root.find("compiler").set("meshdir", str(fr3_assets() / "meshes"))
    drop_looks(root)
    hand = root.find(".//body[@name='hand']")
    ElementTree.SubElement(hand, "site", name="tcp", pos="0 0 0.1034")
    if cube:
        place = {"type": "box", "size": "0.015 0.015 0.015", "pos": "0.5545 0 0.5211"}
        ElementTree.SubElement(root.find("worldbody"), "geom", place)
    if post:  # it has a joint, so the planner does not take it for a fixed part of the scene
        body = ElementTree.SubElement(root.find("worldbody"), "body", pos="-0.13 -0.55 0.6")
        ElementTree.SubElement(body, "joint", type="slide", axis="1 0 0", stiffness="2e4")
        ElementTree.SubElement(body, "geom", type="box", size="0.02 0.05 0.05")
    ElementTree.ElementTree(root).write(folder / "fr3.xml")
    return folder / "fr3.xml"
