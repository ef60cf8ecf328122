<mujoco model="arm">
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" damping="0.1" armature="0.01" range="-150 150"/>
    <geom type="capsule" size="0.025" rgba="0.2 0.5 0.8 1" contype="0" conaffinity="0"/>
    <motor gear="8" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <light pos="0 -2 2" dir="0 1 -1"/>
    <camera pos="0.1 -1.6 0" xyaxes="1 0 0 0 0 1"/>
    <body name="upper">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0.3 0 0"/>
      <body name="lower" pos="0.3 0 0">
        <joint name="elbow"/>
        <geom fromto="0 0 0 0.3 0 0"/>
        <site name="tip" pos="0.3 0 0"/>
      </body>
    </body>
    <body name="target" mocap="true" pos="0.3 0 0.2">
      <geom type="sphere" size="0.03" rgba="0.9 0.3 0.2 1"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
  </actuator>
</mujoco>
