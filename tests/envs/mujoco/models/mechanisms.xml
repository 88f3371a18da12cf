<mujoco>
  <option timestep="0.005"/>
  <default>
    <geom type="capsule" size="0.05" fromto="0 0 0 0.2 0.05 0.1" contype="0" conaffinity="0"/>
    <joint axis="0 1 0"/>
    <site pos="0.2 0 0.1"/>
  </default>
  <worldbody>
    <body mocap="true" pos="0 0 1"><site name="hook"/></body>
    <body><freejoint/><geom/><site name="loose"/><body pos="0.2 0 0"><geom/></body></body>
    <body><joint name="ball" type="ball" stiffness="1" damping="0.01"/><geom/></body>
    <body gravcomp="0.5">
      <joint name="a" damping="0.1" stiffness="1" springref="10" ref="5" armature="0.01"/><geom/><site name="a"/>
    </body>
    <body pos="0.2 0 0" gravcomp="1">
      <joint name="b" axis="1 0 0" actuatorgravcomp="true"/><geom/><site name="b" pos="0 0.1 0.1"/>
    </body>
    <body><joint name="c" armature="0.01"/><geom/></body>
    <!-- <body><joint name="d" actuatorfrcrange="-3 3"/><geom/></body> -->
    <body><joint type="slide" axis="0 0 1"/><geom/><site name="left" pos="-0.6 0.02 0"/></body>
    <geom name="drum" type="cylinder" size="0.25" fromto="0 -1 0 0 1 0"/>
    <site name="above" pos="0 0 0.5"/>
    <site name="right" pos="0.6 0 0"/>
  </worldbody>
  <tendon>
    <fixed name="across" stiffness="2" springlength="-0.1 0.1" damping="1">
      <joint joint="a" coef="1"/><joint joint="b" coef="0.5"/>
    </fixed>
    <spatial stiffness="20" damping="3">
      <site site="hook"/><site site="loose"/><pulley divisor="2"/><site site="a"/><site site="b"/>
    </spatial>
    <spatial stiffness="100" springlength="0.5">
      <site site="left"/><geom geom="drum" sidesite="above"/><site site="right"/>
    </spatial>
    <!-- <fixed name="weak" actuatorfrclimited="true" actuatorfrcrange="-0.5 0.5"><joint joint="d" coef="1"/></fixed> -->
  </tendon>
  <actuator>
    <position joint="c" kp="10" kv="1" forcerange="-4 4"/>
    <damper joint="c" kv="1" ctrlrange="0 1"/>
    <intvelocity joint="a" kp="5" kv="0.1" actrange="-0.01 0.01"/>
    <position joint="b" kp="5" timeconst="0.02"/>
    <general joint="b" dyntype="filter" dynprm="0.02" gaintype="affine" gainprm="1 1 -1"/>
    <position tendon="across" kp="3"/>
    <position site="a" refsite="b" kp="5" kv="0.3" gear="1 0 1 0 0 0"/>
    <motor site="loose" gear="1 0 1 0 1 0"/>
    <position joint="ball" kp="2" gear="1 1 0"/>
    <motor jointinparent="ball" gear="0 1 1"/>
    <!-- <muscle joint="d" lengthrange="-3 3" force="20" ctrlrange="0 1"/><position joint="d" kp="10" kv="1"/> -->
    <!-- <position tendon="weak" kp="3"/> -->
  </actuator>
</mujoco>
