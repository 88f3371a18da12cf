"""Test environments for the episode wrappers, and their replay in Gymnasium's wrappers."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose

import jaxenv
from jaxenv import spaces
from tests.support import Clock, key, quick_jit

LANES = 4  # as many as a Clock's observation has entries, so that a mask on the wrong axis would fit


class Shifted(Clock):
    """Its observations cannot be zero."""

    observation_space = spaces.Box(1, 20, (4,))

    def observe(self, state):
        return super().observe(state) + 1


class Mixed(Clock):
    observation_space = spaces.Dict(
        clock=spaces.Tuple([spaces.Discrete(7), spaces.MultiDiscrete([7, 8])]), tag=spaces.Box(-1, 2, (1, 2))
    )

    def observe(self, state):
        return {"clock": (state.time, jnp.stack([state.time, state.horizon])), "tag": state.tag[None]}


class Paired(Clock):
    observation_space = spaces.Tuple([spaces.Discrete(7), spaces.Box(0, 1, (2,))])

    def observe(self, state):
        return state.time, state.tag


class Masked(Clock):
    """The one legal action is the time modulo 3."""

    observation_space = spaces.Dict(
        observation=spaces.Discrete(7),
        action_mask=spaces.Box(0, 1, (3,), bool),
        current_player=spaces.Discrete(2),
    )

    def observe(self, state):
        mask = jnp.arange(3) == state.time % 3
        return {"observation": state.time, "action_mask": mask, "current_player": state.time % 2}

    def render(self, state):
        return jnp.full((2, 5, 3), state.time, jnp.uint8)


class Steered(Clock):
    """Takes two floats, and earns their sum on top."""

    reach: float = 2.0

    @property
    def action_space(self):
        return spaces.Box([-self.reach, 1], [self.reach, 5])

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action.sum())
        return state, outcome._replace(info={"action": action})


class Painted(Clock):
    """A picture of noise that depends on the whole state."""

    size: tuple = jaxenv.static((6, 10))

    def render(self, state):
        seed = (1000 * state.tag[0]).astype(jnp.int32) + state.time + (10 * self.pay).astype(jnp.int32)
        places = jnp.arange(self.size[0] * self.size[1] * 3, dtype=jnp.int32).reshape(*self.size, 3)
        return ((places * places + 37 * seed * places) % 256).astype(jnp.uint8)


@quick_jit
def _render(env, state):
    return env.render(state)


def in_gymnasium(space):
    if isinstance(space, spaces.Dict):
        return gymnasium.spaces.Dict({name: in_gymnasium(part) for name, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return gymnasium.spaces.Tuple(map(in_gymnasium, space))
    if isinstance(space, spaces.Box):
        return gymnasium.spaces.Box(space.low.copy(), space.high.copy(), dtype=space.dtype)
    if space.shape == ():
        return gymnasium.spaces.Discrete(space.n)
    is_multi = isinstance(space, spaces.MultiDiscrete)
    return gymnasium.spaces.MultiDiscrete(space.nvec if is_multi else np.full(space.shape, space.n))


class Twin(gymnasium.Env):
    """A Clock's rules in plain Python, starting each episode from the next of the given states."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(self, env, starts):
        self.model, self.starts = env, list(starts)
        self.observation_space = in_gymnasium(env.observation_space)
        self.action_space = in_gymnasium(env.action_space)
        self.episode = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.starts[self.episode]
        return jax.device_get(self.model.observe(self.state)), {}

    def step(self, action):
        self.state = self.state._replace(time=self.state.time + np.int32(1))
        reward = 0.5 * self.state.time + np.sum(action)
        obs = jax.device_get(self.model.observe(self.state))
        return obs, reward, self.state.time >= self.state.horizon, False, {"action": action}

    def render(self):
        return np.asarray(_render(self.model, self.state))


def record(env, num_steps=16):
    """A random run in NumPy: the innermost states and timesteps, the first included, and the actions."""

    def body(state, key):
        action = env.action_space.sample(jaxenv.random.fold_in(key, 0))
        state, timestep = env.step(jaxenv.random.fold_in(key, 1), state, action)
        return state, ((jaxenv.innermost_state(state), timestep), action)

    @quick_jit
    def run():
        state, timestep = env.reset(key(0))
        _, (later, actions) = jax.lax.scan(body, state, jaxenv.random.split(key(1), num_steps))
        return (jaxenv.innermost_state(state), timestep), later, actions

    first, later, actions = jax.device_get(run())
    return *jax.tree.map(lambda a, b: np.concatenate([a[None], b]), first, later), actions


def at(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def assert_close(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert np.shape(a) == np.shape(b)
        assert_allclose(a, b, rtol=1e-6, atol=1e-6)


def assert_same_space(ours, theirs):
    if isinstance(ours, spaces.Box):  # Gymnasium flattens to the parts' common dtype, not to float32
        assert_close((ours.low, ours.high), (theirs.low, theirs.high))
    elif isinstance(ours, (spaces.Dict, spaces.Tuple)):
        assert len(ours) == len(theirs)
        for index in ours.keys() if isinstance(ours, spaces.Dict) else range(len(ours)):
            assert_same_space(ours[index], theirs[index])
    elif isinstance(theirs, gymnasium.spaces.Box):  # its stack of a MultiDiscrete
        assert_close((0 * ours.nvec, ours.nvec - 1), (theirs.low, theirs.high))
    else:
        assert in_gymnasium(ours) == theirs


def assert_like_gymnasium(env, wrap, reference=None):
    """`wrap(wrappers, env)` acts alike with either library's wrappers, over three or more episodes a lane."""
    ours = wrap(jaxenv.wrappers, jaxenv.wrappers.TimeLimit(env, env.max_episode_steps))
    states, steps, actions = record(jaxenv.make_vec(ours, LANES))
    assert steps.done.sum(0).min() >= 3
    assert steps.terminated.any()
    assert (steps.truncated & ~steps.terminated).any()
    for lane in range(LANES):
        twin = Twin(env, [at(states, t, lane) for t in (0, *np.flatnonzero(steps.done[:, lane]))])
        limited = gymnasium.wrappers.TimeLimit(twin, env.max_episode_steps)
        theirs = reference(limited) if reference else wrap(gymnasium.wrappers, limited)
        assert_same_space(ours.observation_space, theirs.observation_space)
        assert_same_space(ours.action_space, theirs.action_space)
        assert_close(at(steps.obs, 0, lane), theirs.reset()[0])
        for t, action in enumerate(actions[:, lane], 1):
            step = at(steps, t, lane)
            obs, reward, terminated, truncated, info = theirs.step(action)
            assert_close((step.final_obs, step.reward, step.info["action"]), (obs, reward, info["action"]))
            assert (step.terminated, step.truncated) == (terminated, truncated)
            if terminated or truncated:
                twin.episode += 1
                obs, _ = theirs.reset()
            assert_close(step.obs, obs)
