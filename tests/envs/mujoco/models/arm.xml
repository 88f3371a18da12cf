<mujoco>
  <option timestep="0.02" integrator="RK4"/>
  <default><geom type="capsule" size="0.05" contype="0"/><general ctrlrange="-1 1"/></default>
  <worldbody>
    <body>
      <joint type="ball" damping="0.1"/>
      <geom fromto="0 0 0 0.3 0 0"/>
      <body pos="0.3 0 0">
        <joint name="elbow" axis="0 1 0" damping="0.1"/>
        <geom fromto="0 0 0 0.2 0.1 0"/>
        <site pos="0.2 0.1 0"/>
      </body>
    </body>
  </worldbody>
  <tendon><fixed name="cord" stiffness="2"><joint joint="elbow" coef="0.5"/></fixed></tendon>
  <actuator>
    <general joint="elbow" dyntype="filter" dynprm="0.05"/>
    <general tendon="cord"/>
  </actuator>
</mujoco>
