"""The multi-particle environments (Lowe et al., 2017), as in `mpe2`: discs that move and talk in a plane.

All agents act at once. Where they have the same spaces, observations, actions and rewards have a leading
agent axis. Otherwise each is a dict by team, and every team has that axis, also a team of one.
`metadata["agent_names"]` lists the agents in the original's order. One pair of flags ends the episode.

A move is: nothing 0, left 1, right 2, down 3, up 4. With `continuous_actions` it is five strengths from 0 to
1 in that order. The plane has no walls.

For a centralised critic, `env.unwrapped.global_state(obs)` joins all agents' observations, as the original's
`state()` does. It keeps any leading axes, of lanes or of time. Its space is `global_state_space`.

The arithmetic is float32 and the original's is float64, so a step from the same state agrees to within 1e-5
(absolute, plus as much of the value). Two discs at the very same point do not push each other, where the
original gives NaN. The original's `benchmark_data`, `render_mode` and `dynamic_rescaling` are left out.
"""

IDS = {
    "mpe/SimpleSpread-v4": "simple_spread:SimpleSpread",
    "mpe/SimpleTag-v4": "simple_tag:SimpleTag",
    "mpe/SimpleAdversary-v3": "simple_adversary:SimpleAdversary",
    "mpe/SimpleReference-v3": "simple_reference:SimpleReference",
    "mpe/SimpleSpeakerListener-v4": "simple_speaker_listener:SimpleSpeakerListener",
}
TRAITS = {"typical": ["mpe/SimpleSpeakerListener-v4"]}
GPU_BUDGET = {"step": (25, 0), "render": (41, 0), "update": (380, 0)}
