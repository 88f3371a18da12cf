import jax
import jax.numpy as jnp
import pytest

import jaxenv
from jaxenv import spaces
from jaxenv.interop import from_jumanji
from tests.interop.foreign import assert_both_ends, play_beside
from tests.support import key

pytestmark = pytest.mark.slow


@pytest.fixture
def jumanji():
    import jumanji

    return jumanji


def beside_jumanji(env, source, num_steps, limit, as_action=lambda action: action, mask_shape=None):
    def observed(timestep):
        obs = timestep.observation._asdict()
        return obs | {"action_mask": obs["action_mask"].reshape(mask_shape or obs["action_mask"].shape)}

    def reset(key):
        state, timestep = source.reset(key)
        return state, observed(timestep)

    def step(key, state, action):
        state, timestep = source.step(state, as_action(action))
        terminated = timestep.last() & (timestep.discount == 0).all()
        return state, observed(timestep), timestep.reward, terminated, state.step_count >= limit

    return play_beside(env, reset, step, num_steps)


def test_episodes_are_jumanjis_with_whole_actions_numbered_for_their_mask(jumanji):
    from jumanji.environments.logic.minesweeper.generator import UniformSamplingGenerator

    source = jumanji.make("Minesweeper-v0", generator=UniformSamplingGenerator(2, 5, num_mines=2))
    env = from_jumanji(source, max_episode_steps=3)
    assert env.action_space == spaces.Discrete(10)
    assert_both_ends(beside_jumanji(env, source, 15, 3, lambda n: jnp.stack([n // 5, n % 5]), (10,)))


def test_the_discount_tells_the_ends_apart_for_several_agents(jumanji):
    from jumanji.environments.routing.connector.generator import UniformRandomGenerator

    source = jumanji.make("Connector-v3", generator=UniformRandomGenerator(3, 2), time_limit=4)
    env = from_jumanji(source)
    assert (env.action_space, env.reward_space.shape) == (spaces.MultiDiscrete([5, 5]), (2,))
    steps = beside_jumanji(env, source, 40, 4)
    assert_both_ends(steps)
    assert "num_connections" in steps.info


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_sources_time_limit_truncates_and_only_the_tasks_own_end_terminates(jumanji, is_wrapped):
    from jumanji.wrappers import Wrapper

    source = jumanji.make("Snake-v1", num_rows=4, num_cols=4, time_limit=2)
    env = jaxenv.make_vec(from_jumanji(Wrapper(source) if is_wrapped else source), 32)
    steps = jaxenv.rollout(env, lambda key, obs: jnp.zeros(32, int), key(), 6).trajectory  # always up
    crashes, at_limit = ~steps.obs["action_mask"][..., 0], steps.final_obs["step_count"] == 2
    assert (crashes & at_limit).any()
    assert (~crashes & at_limit).any()
    assert (steps.terminated == crashes).all()
    assert (steps.truncated == at_limit).all()


def test_a_limit_longer_than_the_sources_is_refused():
    env = jaxenv.make("Jumanji:snake", time_limit=20)
    assert (env.max_episode_steps, env.with_params(max_episode_steps=5).max_episode_steps) == (20, 5)
    for call in (
        lambda: jaxenv.make("jumanji:Snake-v1", max_episode_steps=-1),
        lambda: jaxenv.make_vec(env, 2, max_episode_steps=21),
        lambda: env.with_params(max_episode_steps=21),
    ):
        with pytest.raises(ValueError, match="with a longer time_limit="):
            call()


def test_nested_observations_become_dicts():
    env = from_jumanji("Maze-v0")
    assert env.observation_space["agent_position"].keys() == {"row", "col"}
    assert jax.eval_shape(env.reset, key())[1].obs["agent_position"].keys() == {"row", "col"}


def test_a_source_that_resets_or_batches_itself_is_refused(jumanji):
    from jumanji import wrappers

    for wrapper in wrappers.AutoResetWrapper, wrappers.VmapWrapper:
        with pytest.raises(TypeError, match=f"leave out {wrapper.__name__}"):
            from_jumanji(wrappers.Wrapper(wrapper(jumanji.make("Snake-v1"))))
