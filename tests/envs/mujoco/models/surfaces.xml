<mujoco>
  <option timestep="0.005" tolerance="0" cone="elliptic" impratio="3" jacobian="sparse"/>
  <default><geom contype="0" conaffinity="1" mass="1"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1" euler="3 4 0" contype="1" conaffinity="0"/>
    <body name="rolling" pos="0 0 0.1"><freejoint name="x"/><geom size="0.1" condim="6" friction="1 0.1 0.05" solmix="3" solref="0.05 0.7"/></body>
    <body name="hovering" pos="0 0 0.1"><freejoint/><geom size="0.1" margin="0.02" gap="0.01"/></body>
    <body name="paired" pos="0 0 0.1"><freejoint/><geom name="ball" size="0.1"/></body>
    <body name="coin" pos="0 0 0.002"><freejoint/><geom type="cylinder" size="0.02 0.002"/></body>
    <body mocap="true">
      <geom size="0.1" contype="2" conaffinity="0"/>
      <geom type="box" size="0.1 0.1 0.1" contype="4" conaffinity="0"/>
      <geom type="capsule" size="0.01 0.005" zaxis="1 0 0" contype="8" conaffinity="0"/>
    </body>
    <body name="on a sphere" pos="0 0 0.19"><freejoint/><geom size="0.1" conaffinity="2"/></body>
    <body name="on a corner" pos="0.11 0.11 0.12"><freejoint/><geom size="0.03" conaffinity="4"/></body>
    <body name="small" pos="0.003 0 0.015"><freejoint/><geom type="capsule" size="0.01 0.005" zaxis="0 1 0" conaffinity="8"/></body>
  </worldbody>
  <contact><pair geom1="floor" geom2="ball" friction="1 0.3" solreffriction="0.05 1"/></contact>
  <actuator><motor joint="x"/></actuator>
</mujoco>
