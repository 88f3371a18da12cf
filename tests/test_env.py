"""An environment as a value: its parameters, and its life as a frozen pytree."""

import copy
import dataclasses
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import Outcome, spaces, wrappers
from tests.support import Clock, ClockState, assert_same, key, play


def first_reward(env):
    return env.step(key(), env.reset(key())[0], env.action_space.zeros())[1].reward


def test_traced_parameters_are_the_leaves_and_static_ones_are_not():
    assert jax.tree.leaves(Clock(pay=2, longest=3)) == [2]
    assert jax.tree.structure(Clock(pay=1)) == jax.tree.structure(Clock(pay=2))
    assert jax.tree.structure(Clock(longest=3)) != jax.tree.structure(Clock(longest=4))


def test_a_new_leaf_value_of_any_number_type_is_not_traced_again():
    traces = []

    @jax.jit
    def reward(env):
        traces.append(env)
        return first_reward(env)

    env = jaxenv.make_vec(Clock(), 2)
    for pay in (1, 2.0, np.float64(3), np.int8(4), jnp.float32(5), jnp.asarray(6.0)):
        assert_array_equal(reward(env.with_params(pay=pay)), [pay, pay])
    assert len(traces) == 1


def test_an_environment_passes_through_vmap_grad_and_scan():
    env, pays = jaxenv.make_vec(Clock(), 2), jnp.arange(3.0)
    expected = np.stack([pays, pays], 1)
    assert_array_equal(jax.jit(jax.vmap(lambda pay: first_reward(env.with_params(pay=pay))))(pays), expected)
    stacked = jax.vmap(lambda pay: env.with_params(pay=pay))(pays)
    assert_array_equal(jax.jit(jax.vmap(first_reward))(stacked), expected)
    assert_array_equal(jax.lax.scan(lambda _, env: (None, first_reward(env)), None, stacked)[1], expected)
    assert jax.jit(jax.grad(lambda env: first_reward(env).sum()))(env).unwrapped.pay == 2


def test_unflattening_neither_casts_nor_validates():
    env = jaxenv.make("CartPole-v1")
    assert jax.tree.map(lambda _: "anything", env).unwrapped.masscart == "anything"


def test_an_environment_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError, match=r"with_params\(pay="):
        Clock().pay = 3


@pytest.mark.parametrize("id", jaxenv.list_envs())
def test_environments_hash_pickle_and_copy(id):
    env = jaxenv.make_vec(id, (2, 3))
    for twin in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env), jaxenv.make_vec(id, (2, 3))):
        assert twin == env
        assert hash(twin) == hash(env)
    assert env != env.with_params(max_episode_steps=7)


def test_with_params_reaches_every_layer_and_leaves_the_original():
    env = jaxenv.make_vec(Clock(), 2)
    changed = env.with_params(pay=3, longest=9, max_episode_steps=7, num_envs=5)
    assert changed == jaxenv.make_vec(Clock(pay=3, longest=9), 5, max_episode_steps=7)
    assert env == jaxenv.make_vec(Clock(), 2) != env.with_params(pay=3)


def test_a_default_limit_follows_the_parameters_and_a_chosen_one_stays():
    class Sized(Clock):
        max_episode_steps = property(lambda self: 2 * self.longest)

    assert jaxenv.make_vec(Sized(), 1).with_params(longest=10).max_episode_steps == 20
    assert (
        jaxenv.make_vec(Sized(), 1, max_episode_steps=3).with_params(max_episode_steps=None).max_episode_steps
        == 12
    )
    assert jaxenv.make_vec(Sized(), 1).with_params(max_episode_steps=-1).max_episode_steps is None
    assert jaxenv.make_vec(Sized(), 1, max_episode_steps=3).with_params(longest=10).max_episode_steps == 3


def test_restart_carries_what_outlives_an_episode_through_every_wrapper():
    class Curriculum(Clock):
        def initial(self, key):
            return super().initial(key)._replace(horizon=1)

        def restart(self, key, state):
            return self.initial(key)._replace(horizon=state.horizon + 1)

    env = jaxenv.make_vec(wrappers.EpisodeWrapper(Curriculum()), 2)
    steps = play(env, 0, 10)[3]
    assert steps.info["episode_length"][:, 0].tolist() == [1, 1, 2, 1, 2, 3, 1, 2, 3, 4]
    state, _ = env.reset_where(key(), env.reset(key())[0], [True, False])
    assert jaxenv.innermost_state(state).horizon.tolist() == [2, 1]


def test_a_sources_own_truncation_ends_the_episode():
    class Cut(Clock):
        def transition(self, key, state, action):
            state, _ = super().transition(key, state, action)
            return state, Outcome(0, False, truncated=state.time == 2)

    steps = play(jaxenv.make_vec(Cut(), 1), 0, 6)[3]
    assert steps.truncated[:, 0].tolist() == [False, True] * 3


def test_facts_about_a_step_are_zero_at_reset_and_facts_about_the_state_are_not():
    state, timestep = Clock().reset(key())
    assert timestep.info == {"action": 0, "time_left": state.horizon}


@pytest.mark.parametrize(
    ("sent", "taken"), [(-1, 0), (7, 2), (np.int64(2**32), 2), (np.uint8(1), 1), (True, 1)]
)
def test_an_out_of_range_action_is_clipped_to_the_nearest(sent, taken):
    env = Clock()
    assert env.step(key(), env.reset(key())[0], sent)[1].info["action"] == taken


def test_reset_to_repeats_one_state_over_the_batch_and_casts_it():
    state, _ = jaxenv.make_vec(Clock(), 2).reset_to(key(), ClockState(1, np.array([3, 4]), np.array([7, 8])))
    expected = ClockState(np.int32([1, 1]), np.int32([3, 4]), np.float32([[7, 8], [7, 8]]))
    assert_same(jaxenv.innermost_state(state), expected)


def test_an_array_parameter_can_be_indexed_by_a_traced_value():
    class Table(Clock):
        prizes: jax.Array = (5, 6, 7)

        def transition(self, key, state, action):
            return state, Outcome(self.prizes[action], False)

    env = jaxenv.make_vec(Table(), 3)
    assert env.step(key(), env.reset(key())[0], jnp.arange(3))[1].reward.tolist() == [5, 6, 7]


def test_ints_given_for_an_array_of_floats_become_floats():
    lake = jaxenv.make("FrozenLake-v1", reward_schedule=[10, -5, 0]).unwrapped
    assert_array_equal(lake.reward_schedule, np.float32([10, -5, 0]), strict=True)


def test_a_space_may_follow_a_traced_parameter():
    bound = jax.jit(lambda env: env.action_space.high)(jaxenv.make("Pendulum-v1", max_torque=3))
    assert bound.tolist() == [3]


def test_authors_mistakes_are_named():
    with pytest.raises(TypeError, match="must not define __init__"):

        class Constructed(Clock):
            def __init__(self): ...

    class Derived(Clock):
        def __post_init__(self):
            object.__setattr__(self, "double_pay", 2 * self.pay)

    class Named(Clock):
        name: str = "walk"

    class Bare(Clock):
        def transition(self, key, state, action):
            return state, 1.0, False

    class Empty(jaxenv.Env):
        action_space = spaces.Discrete(2)

    with pytest.raises(TypeError, match=r"stores \['double_pay'\]"):
        Derived()
    with pytest.raises(TypeError, match=r"Named.name is traced.*jaxenv.static"):
        Named()
    with pytest.raises(TypeError, match=r"must return \(state, jaxenv.Outcome"):
        Bare().reset(key())
    with pytest.raises(NotImplementedError, match=r"Empty must define initial\(key\)"):
        Empty().reset(key())


def test_a_state_can_be_one_bare_array():
    class Counter(jaxenv.Env):
        observation_space, action_space = jaxenv.spaces.Box(0, 3, ()), jaxenv.spaces.Discrete(2)

        def initial(self, key):
            return jnp.float32(0)

        def transition(self, key, state, action):
            return state + 1, jaxenv.Outcome(0, state == 2)

        def observe(self, state):
            return state

    env = jaxenv.make_vec(Counter(), 2)
    state, _ = env.reset_to(key(), np.float32([0, 2]))
    steps = jaxenv.rollout(env, None, key(), 3, state=state).trajectory
    assert steps.final_obs.T.tolist() == [[1, 2, 3], [3, 1, 2]]
