<mujoco>
  <option timestep="0.005"/>
  <default><geom contype="0" conaffinity="1"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1" contype="1" conaffinity="0"/>
    <body pos="0 0 0.1"><freejoint/><geom type="box" size="0.1 0.12 0.1" margin="0.01"/></body>
    <body pos="0 0 0.1"><freejoint/><geom type="cylinder" size="0.1 0.03" zaxis="0 1 0"/></body>
    <body pos="0 0 0.1"><freejoint/><geom type="ellipsoid" size="0.1 0.12 0.1" priority="1" friction="0.3" solref="0.05 1"/></body>
    <body pos="0 0 0.19"><freejoint/><geom type="capsule" size="0.1 0.1" condim="4"/><site name="peg"/></body>
    <body pos="0 0 0.1"><freejoint/><geom name="ball" size="0.1" conaffinity="0"/></body>
    <body pos="0 0 0.145">
      <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/>
      <geom name="upright" type="capsule" size="0.05 0.1" conaffinity="0"/>
    </body>
    <geom name="crate" type="box" size="0.1 0.1 0.1" pos="0.19 0 0.1" conaffinity="0"/>
    <geom name="post" type="capsule" size="0.1 0.2" pos="0 0.19 0" conaffinity="0"/>
    <site name="hook" pos="0 0 1"/>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="ball" friction="1 0.3" margin="0.01"/>
    <pair geom1="floor" geom2="upright" friction="1 0.3"/>
    <pair geom1="crate" geom2="ball" condim="1"/>
    <pair geom1="post" geom2="ball"/>
  </contact>
  <tendon><spatial name="cord"><site site="hook"/><site site="peg"/></spatial></tendon>
  <actuator><motor tendon="cord"/></actuator>
</mujoco>
