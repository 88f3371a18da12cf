<mujoco>
  <option timestep="0.01"/>
  <default><geom friction="0.2"/><joint type="slide" damping="0.5"/></default>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body pos="0 0 0.099">
      <joint name="x" axis="1 0 0"/>
      <joint axis="0 0 1"/>
      <geom size="0.1" mass="1"/>
    </body>
  </worldbody>
  <actuator><motor joint="x" ctrlrange="-1 1"/></actuator>
</mujoco>
