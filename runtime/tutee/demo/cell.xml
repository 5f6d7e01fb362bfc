<!-- The demo's arm, at a table with a cube, a bin and a webcam. x is forward, y left and z up. -->
<mujoco model="demo arm">
  <compiler angle="radian"/>
  <option cone="elliptic" impratio="10"/>
  <visual><headlight ambient="0.4 0.4 0.4" diffuse="0.3 0.3 0.3"/><quality offsamples="0"/></visual>
  <asset>
    <texture name="cloth" type="2d" builtin="checker" width="64" height="64" rgb1="0.72 0.66 0.55" rgb2="0.66 0.6 0.5"/>
    <material name="cloth" texture="cloth" texrepeat="12 12" texuniform="true" specular="0"/>
  </asset>
  <default>
    <joint armature="0.1" damping="1"/>
    <geom type="capsule" density="600" rgba="0.85 0.86 0.88 1"/>
    <position kp="3000" kv="150" forcerange="-80 80" inheritrange="1"/>
    <default class="finger">
      <joint type="slide" range="0 0.04" ref="0.04" damping="20"/>
      <geom type="box" size="0.01 0.004 0.03" friction="1.5" condim="4" rgba="0.2 0.2 0.22 1"/>
    </default>
    <default class="bin"><geom type="box" rgba="0.15 0.3 0.75 1"/></default>
  </default>

  <worldbody>
    <light pos="0.9 -0.6 1.5" dir="-0.3 0.4 -1" diffuse="0.4 0.4 0.38" castshadow="false"/>
    <geom type="plane" size="2 2 0.1" material="cloth"/>
    <camera name="webcam" pos="0.95 0 0.6" quat="0.664872 0.240717 0.240717 0.664872" fovy="45"/>

    <body name="base">
      <geom type="cylinder" size="0.07 0.04" pos="0 0 0.041"/>
      <body name="turret" pos="0 0 0.09">
        <joint name="base" axis="0 0 1" range="-2.8 2.8"/>
        <geom type="cylinder" size="0.055 0.06" pos="0 0 0.06"/>
        <body name="upper_arm" pos="0 0 0.15">
          <joint name="shoulder" axis="0 1 0" range="-1.2 1.6"/>
          <geom size="0.04" fromto="0 0 0 0 0 0.38"/>
          <body name="forearm" pos="0 0 0.38">
            <joint name="elbow" axis="0 1 0" range="-1.4 1.2"/>
            <geom size="0.033" fromto="0 0 0 0.36 0 0"/>
            <body name="wrist" pos="0.38 0 0">
              <joint name="wrist_pitch" axis="0 1 0" range="-1.8 1"/>
              <geom size="0.028" fromto="0 0 0 0 0 -0.04"/>
              <body name="flange" pos="0 0 -0.08">
                <joint name="wrist_roll" axis="1 0 0" range="-1.2 1.2"/>
                <geom type="sphere" size="0.028"/>
                <body name="hand" pos="0 0 -0.05">
                  <joint name="wrist_yaw" axis="0 0 1" range="-3 3"/>
                  <geom type="box" size="0.02 0.05 0.018"/>
                  <site name="tcp" pos="0 0 -0.068" quat="0 1 0 0" group="5"/>
                  <body name="left_finger" pos="0 0.044 -0.048" childclass="finger">
                    <joint name="left_finger" axis="0 1 0"/><geom/>
                  </body>
                  <body name="right_finger" pos="0 -0.044 -0.048" childclass="finger">
                    <joint name="right_finger" axis="0 -1 0"/><geom/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <!-- Each begins behind the arm, out of the camera's view. -->
    <body name="cube" pos="-0.4 -1.5 0.02">
      <freejoint/><geom type="box" size="0.02 0.02 0.02" mass="0.05" rgba="0.8 0.15 0.1 1"/>
    </body>
    <body name="bin" pos="-0.4 1.5 0" childclass="bin">
      <freejoint/>
      <geom size="0.07 0.07 0.0025" pos="0 0 0.0025"/>
      <geom size="0.0025 0.07 0.02" pos="0.0675 0 0.02"/>
      <geom size="0.0025 0.07 0.02" pos="-0.0675 0 0.02"/>
      <geom size="0.07 0.0025 0.02" pos="0 0.0675 0.02"/>
      <geom size="0.07 0.0025 0.02" pos="0 -0.0675 0.02"/>
    </body>
    <body name="post" pos="-0.8 1.5 0" mocap="true">
      <geom type="cylinder" size="0.015 0.09" pos="0 0 0.09" rgba="0.9 0.75 0.1 1"/>
    </body>
  </worldbody>

  <contact><exclude body1="base" body2="turret"/></contact>
  <equality><joint joint1="left_finger" joint2="right_finger"/></equality>
  <actuator>
    <position joint="base"/>
    <position joint="shoulder"/>
    <position joint="elbow"/>
    <position joint="wrist_pitch" kp="600" kv="30"/>
    <position joint="wrist_roll" kp="600" kv="30"/>
    <position joint="wrist_yaw" kp="600" kv="30"/>
    <position name="fingers" joint="left_finger" kp="2000" kv="0" forcerange="-40 40"/>
  </actuator>
</mujoco>
