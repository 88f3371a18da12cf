"""Both ways between us and JaxMARL, whose own environments and wrappers are the oracles."""

from operator import attrgetter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv.interop import from_jaxmarl, to_jaxmarl
from jaxenv.run.checks import _check_types
from tests.interop.crowds import Race
from tests.interop.foreign import play_beside
from tests.support import assert_same, deep, key

pytestmark = pytest.mark.slow

TWINS = {  # ours, and JaxMARL's id for it
    "smax/5m-v0": "HeuristicEnemySMAX",
    "overcooked/cramped_room-v2": "overcooked_v2",
    "Hanabi-v0": "hanabi",
    "mpe/SimpleTag-v4": "MPE_simple_tag_v3",
}
LANES = 16


@pytest.fixture(autouse=True)
def _libraries():
    global jaxmarl, baselines
    import jaxmarl
    from jaxmarl.wrappers import baselines


def trainer(env, updates):
    """A policy gradient that uses an environment in the ways that JaxMARL's baselines do."""
    is_smax, is_kitchen = "smax" in env.name.lower(), "overcooked" in env.name.lower()
    legal_moves = env.get_avail_actions if is_smax else getattr(env, "get_legal_moves", None)
    env = (
        baselines.SMAXLogWrapper
        if is_smax
        else baselines.OvercookedV2LogWrapper
        if is_kitchen
        else baselines.LogWrapper
    )(env)
    actors, first = env.num_agents * LANES, env.agents[0]
    shape = env.observation_space().shape if is_kitchen else env.observation_space(first).shape
    size = jnp.zeros((1, shape) if env.name.lower().startswith("hanabi") else shape).size

    def batchify(by_agent):
        return jnp.stack([by_agent[agent] for agent in env.agents]).reshape(actors, -1)

    def loss(weights, start, keys):
        def step(now, key):
            obs, state = now
            logits = batchify(obs) @ weights
            if legal_moves:
                logits -= 1e10 * (1 - batchify(jax.vmap(legal_moves)(state.env_state)))
            action = jax.random.categorical(key, logits)
            actions = dict(zip(env.agents, action.reshape(env.num_agents, LANES), strict=True))
            obs, state, reward, done, info = jax.vmap(env.step)(jax.random.split(key, LANES), state, actions)
            if is_smax:
                assert obs["world_state"].shape == (LANES, env.state_size)
                assert env.num_allies == env.num_enemies
            if is_kitchen:
                reward = jax.tree.map(jnp.add, reward, info.pop("shaped_reward"))
            info = jax.tree.map(lambda x: x.reshape(actors), info)
            chance = jax.nn.log_softmax(logits)[jnp.arange(actors), action]
            return (obs, state), (chance * ~batchify(done)[:, 0], batchify(reward)[:, 0], info)

        start, (chances, rewards, info) = jax.lax.scan(step, start, keys)
        return -(chances * rewards).mean(), (start, info)

    def update(now, keys):
        gradient, (start, info) = jax.grad(loss, has_aux=True)(*now, keys)
        return (now[0] - gradient, start), info

    def train(key):
        start = (
            jnp.zeros((size, env.action_space(first).n)),
            jax.vmap(env.reset)(jax.random.split(key, LANES)),
        )
        (weights, _), info = jax.lax.scan(update, start, jax.random.split(key, (updates, 32)))
        return weights, info

    return train


@pytest.mark.parametrize("id", list(TWINS)[:3])
def test_a_trainer_written_for_jaxmarl_gets_the_same_shapes(id):
    found, expected = (
        jax.eval_shape(trainer(env, 1), key()) for env in (to_jaxmarl(id), jaxmarl.make(TWINS[id]))
    )
    assert jax.tree.map(np.shape, found) == jax.tree.map(np.shape, expected)


@pytest.mark.parametrize("id", ["smax/5m-v0", *map(deep, list(TWINS)[1:3])])
def test_it_trains_through_several_episodes(id):
    weights, info = jax.jit(trainer(to_jaxmarl(id), 26))(key())
    assert np.isfinite(weights).all()
    assert abs(weights).max() > 0
    assert info["returned_episode"].sum((0, 1)).min() >= 2


@pytest.mark.parametrize("id", TWINS)
def test_the_rollout_manager_of_its_q_learners_gets_the_same_shapes(id):
    def shapes(env):
        env = baselines.CTRolloutManager(env, 3)
        obs, state = env.batch_reset(key())
        after = env.batch_step(key(), state, {agent: env.batch_sample(key(), agent) for agent in env.agents})
        return obs, after[0], after[2:], env.get_valid_actions(state)

    found = jax.tree.map(np.shape, jax.eval_shape(lambda: shapes(to_jaxmarl(id))))
    if "overcooked" in id:  # the manager cannot take JaxMARL's own, which has no `observation_spaces`
        assert found[0]["agent_0"] == (3, 4 * 5 * 30 + 2)
    else:
        theirs = jaxmarl.make(TWINS[id])
        assert found == jax.tree.map(np.shape, jax.eval_shape(lambda: shapes(theirs)))


def test_agents_are_done_as_they_drop_out_and_the_last_step_starts_anew():
    source = jaxenv.wrappers.TimeLimit(Race(), 50)
    env, names = to_jaxmarl(source), source.agents.names
    step, (_, state) = jax.jit(env.step), env.reset(key())
    action, dropped = jnp.ones_like(source.action_space.zeros()), False
    for time in range(50):
        timestep = source.step(jaxenv.random.split(key(time))[0], state.inner, action)[1]
        obs, state, reward, done, info = step(key(time), state, dict(zip(names, action, strict=True)))
        assert_array_equal([reward[name] for name in names], timestep.reward)
        assert_array_equal([done[name] for name in names], ~timestep.info["alive"] | timestep.done)
        assert (done["__all__"], info, state.step == 0) == (timestep.done, {}, timestep.done)
        assert_same(obs, env.get_obs(state))
        dropped |= any(done.values()) and not done["__all__"]
    assert dropped
    with pytest.raises(ValueError, match="lacks"):
        env.step(key(), state, {})


def test_in_turns_only_the_movers_action_counts_and_the_others_may_only_wait():
    env = to_jaxmarl("TicTacToe-v0")
    obs, state, reward, *_ = env.step(key(), env.reset(key())[1], {"agent_0": 4, "agent_1": 9})
    assert (obs["agent_0"][1, 1].tolist(), obs["agent_1"][1, 1].tolist(), reward["agent_0"]) == (
        [1, 0],
        [0, 1],
        0,
    )
    legal = env.get_legal_moves(state)
    assert [np.flatnonzero(legal[name]).tolist() for name in env.agents] == [[9], [0, 1, 2, 3, 5, 6, 7, 8]]
    assert np.isnan(env.step(key(), state, {"agent_0": 0, "agent_1": 9})[2]["agent_1"])
    with pytest.raises(TypeError, match="needs a reward for each agent"):
        to_jaxmarl("CartPole-v1")


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("MPE_simple_spread_v3", {"max_steps": 4}),
        deep("HeuristicEnemySMAX", {"max_steps": 4}),
        deep("overcooked_v2", {"max_steps": 5}),
    ],
)
def test_its_episodes_are_jaxmarls_and_its_limit_truncates(id, options):
    source = jaxmarl.make(id, **options)

    def stacked(by_agent):
        return jnp.stack([by_agent[agent] for agent in source.agents])

    def shown(obs, state):
        has_masks = "SMAX" in id
        return state, {
            "observation": stacked(obs),
            "action_mask": stacked(source.get_avail_actions(state)),
        } if has_masks else stacked(obs)

    def step(key, state, action):
        obs, state, reward, done, _ = source.step_env(
            key, state, dict(zip(source.agents, action, strict=True))
        )
        return *shown(obs, state), stacked(reward), False, done["__all__"]

    steps = play_beside(
        jaxenv.make(f"jaxmarl:{id}", **options), lambda key: shown(*source.reset(key)), step, 16
    )
    assert steps.truncated.sum() == 9


@pytest.mark.filterwarnings(
    "ignore:(MABrax|Brax System|Accessing `\\w+` directly|max_dist_to_goal|scatter inputs|.*[oO]vercooked)"
)
@pytest.mark.parametrize(
    "id",
    [
        *("MPE_simple_tag_v3", "switch_riddle", "coin_game"),
        *map(deep, ("SMAX", "hanabi", "overcooked", "storm", "storm_2p", "storm_np", "jaxnav", "hopper_3x1")),
    ],
)
def test_the_rest_of_the_library_comes_in(id):
    env = jaxenv.make(f"jaxmarl:{id}")
    _check_types(env, key())
    assert env.agents.kind == "simultaneous"
    assert len(env.agents.names) == len(env.unwrapped.source.env.agents)


def test_its_smax_has_the_teams_and_the_global_state_of_ours():
    env, own = from_jaxmarl(jaxmarl.make("HeuristicEnemySMAX")), jaxenv.make("smax/5m-v0")
    for name in (
        "agents.names",
        "action_space",
        "observation_space.shape",
        "agents.global_state_space.shape",
        "max_episode_steps",
    ):
        assert attrgetter(name)(env) == attrgetter(name)(own)
