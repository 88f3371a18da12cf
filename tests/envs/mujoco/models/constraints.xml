<mujoco>
  <option timestep="0.005" tolerance="1e-15"><flag refsafe="disable" eulerdamp="disable" warmstart="disable"/></option>
  <default>
    <geom type="capsule" size="0.05" fromto="0 0 0 0.2 0.05 0.1" contype="0" conaffinity="0"/>
    <joint axis="0 1 0"/>
  </default>
  <worldbody>
    <body><joint name="a" range="-5 5" margin="0.01" solreflimit="-1000 -10" frictionloss="0.1"/><geom/></body>
    <body><joint name="b" range="-5 5" solimplimit="0 0.9 0.3 0.3 3"/><geom/></body>
    <body><joint name="c" damping="0.01"/><geom/></body>
    <body><joint name="d"/><geom/></body>
    <body><joint name="e" ref="20"/><geom/></body>
    <body name="first"><joint type="ball" range="0 30"/><geom/></body>
    <body name="second" pos="0.2 0 0"><joint type="ball"/><geom/></body>
    <body name="third" pos="0.4 0 0"><joint type="ball"/><geom/></body>
    <body pos="0 0 0.3"><freejoint/><geom/><site name="welded" pos="0.1 0 0"/></body>
    <body pos="0 0 0.3"><joint type="free" stiffness="3"/><geom/><site name="hung" pos="0.1 0 0"/></body>
    <body mocap="true"><site name="hook" pos="0 0 0.3" euler="10 20 0"/></body>
  </worldbody>
  <tendon>
    <fixed name="cord" range="-0.1 0.1" frictionloss="0.2"><joint joint="c" coef="1"/></fixed>
    <fixed name="belt"><joint joint="d" coef="2"/></fixed>
  </tendon>
  <equality>
    <joint joint1="e" joint2="b" polycoef="0 1 0.5 0 0"/>
    <joint joint1="a" active="false"/>
    <weld body1="second" body2="third" torquescale="0.5"/>
    <connect body1="first" body2="second" anchor="0.1 0 0.2"/>
    <weld site1="welded" site2="hook"/>
    <connect site1="hung" site2="hook"/>
    <tendon tendon1="cord" tendon2="belt"/>
  </equality>
  <actuator><motor joint="a"/></actuator>
</mujoco>
