"""RLlib's lone runner and its space checks. `make test-rllib` runs this, with ray's own Gymnasium."""

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from ray.rllib.env.multi_agent_env import make_multi_agent
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.utils.pre_checks.env import check_multiagent_environments
from ray.rllib.utils.spaces import space_utils

import jaxenv
from jaxenv.interop import to_gymnasium
from tests.support import ROOT
from tests.test_docs import blocks

LAKE = "jaxenv:jaxenv/FrozenLake-v1"


@pytest.fixture(scope="module")
def page():
    """The names that the recipes leave, which assert their own results."""
    names = {"__name__": "__main__"}
    for block in blocks(ROOT / "docs/interop/rllib.md", "python"):
        exec(block, names)
    return names


def test_the_recipes_run(page):
    assert page["episodes"][-1].get_observations().tolist() == [0, 4, 8, 9, 13, 14, 15]


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_jax_policy_samples_the_sources_own_episodes(page, mode):
    config = page["config"].copy().debugging(seed=0).env_runners(gym_env_vectorize_mode=mode)
    config.environment(LAKE, env_config={"is_slippery": False, "max_episode_steps": 8})
    config.rl_module(
        rl_module_spec=page["RLModuleSpec"](page["JaxPolicy"], model_config={"logits": page["route"] / 60})
    )
    episodes = SingleAgentEnvRunner(config=config).sample(num_episodes=60)

    source, key = jaxenv.make("FrozenLake-v1", max_episode_steps=8, is_slippery=False), jax.random.key(0)
    start, step = source.reset(key), jax.jit(source.step)
    for episode in episodes:
        state, seen = start[0], [start[1]]
        for action in episode.get_actions():
            assert not seen[-1].done
            state, timestep = step(key, state, action)
            seen.append(timestep)
        assert episode.get_observations().tolist() == [each.obs for each in seen]
        assert episode.get_rewards().tolist() == [each.reward for each in seen[1:]]
        assert episode.get_return() == sum(each.reward for each in seen)
        assert (episode.is_terminated, episode.is_truncated) == (timestep.terminated, timestep.truncated)
    ends = {(each.is_terminated, each.get_return()) for each in episodes}
    assert ends == {(True, 1), (True, 0), (False, 0)}  # the goal, a hole, and the time limit


def test_a_padded_graph_passes_rllibs_checks():
    # RLlib's only check of an environment is for several agents, so it gets this one as an agent.
    check_multiagent_environments(make_multi_agent(lambda _: to_gymnasium("MaxCut-v0", padded=True))())

    env = to_gymnasium("MaxCut-v0", padded=True)
    space, observations = env.observation_space, [env.reset(seed=seed)[0] for seed in range(3)]
    assert {type(part) for part in space_utils.flatten_space(space)} == {
        gymnasium.spaces.Box,
        gymnasium.spaces.Discrete,
    }
    batch = space_utils.batch(observations)
    assert jax.tree.map(np.shape, batch) == jax.tree.map(
        np.shape, space_utils.get_dummy_batch_for_space(space, 3)
    )
    np.testing.assert_equal(space_utils.unbatch(batch), observations)


def test_an_unpadded_graph_passes_the_checker_of_the_gymnasium_that_ray_pins():
    check_env(gymnasium.make("jaxenv:jaxenv/MaxCut-v0").unwrapped, skip_render_check=True)
