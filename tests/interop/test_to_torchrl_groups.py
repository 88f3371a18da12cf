import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.envs.mpe.simple_spread import SimpleSpreadState
from jaxenv.interop import to_pettingzoo, to_torchrl
from tests.interop.crowds import BENCHMARKS, Chat, Race
from tests.support import Duet, key

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:Creating .* inherits from WeightUpdaterBase"),
]
SPREAD, TAG = "mpe/SimpleSpread-v4", "mpe/SimpleTag-v4"
SHAPE = (2, 3)  # as long as the agent axis, so that a mask on the wrong one would fit


@pytest.fixture(autouse=True)
def _libraries():
    global torch, rl
    import torch
    import torchrl.envs as rl

    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("source", "shape", "options"),
    [
        (SPREAD, SHAPE, {}),
        ("mpe/SimpleSpeakerListener-v4", (), {"continuous_actions": True}),
        (Race(), 3, {}),
        (Chat(), 2, {"strings": False}),
        *((id, 2, {}) for id in BENCHMARKS),
    ],
    ids=["spread", "speaker", "dropping out", "texts", *BENCHMARKS],
)
def test_groups_pass_torchrls_checks(source, shape, options):
    env = to_torchrl(source, shape, seed=0, **options)
    rl.check_env_specs(env)
    rl.utils.check_marl_grouping(env.group_map, sum(env.group_map.values(), []))  # noqa: RUF017


def test_hanabi_passes_torchrls_checks():
    env = to_torchrl("Hanabi-v0", 2, seed=0)
    rl.check_env_specs(env)
    assert env.rollout(3, break_when_any_done=False)["next", "reward"].shape == (2, 3, 2)


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using version")
def test_the_layout_is_that_of_torchrls_pettingzoo_wrapper():
    def layout(env):
        entries = env.rollout(2).items(include_nested=True)
        return {name: (entry.shape, entry.dtype) for name, entry in entries}

    ours, theirs = to_torchrl(TAG), rl.PettingZooWrapper(to_pettingzoo(TAG), return_state=True)
    assert ours.group_map == theirs.group_map
    assert layout(ours) == layout(theirs)


def test_a_collector_gives_the_environments_values():
    from torchrl.collectors import Collector

    env, source = to_torchrl(SPREAD, SHAPE, seed=0), jaxenv.make(SPREAD).unwrapped
    summed = env.append_transform(rl.RewardSum([env.reward_key], [("agents", "episode_reward")]))
    (data,) = Collector(summed, None, frames_per_batch=6 * 30, total_frames=6 * 30)
    assert data["next", "truncated"][..., 0].nonzero()[:, 2].tolist() == [24] * 6
    assert torch.equal(data["next", "agents", "done"], data["next", "done"][..., None].expand(2, 3, 30, 3, 1))
    rewards, returns = (data["next", "agents", name] for name in ("reward", "episode_reward"))
    assert torch.allclose(returns[:, :, -1], rewards[:, :, 25:].sum(2))

    steps = data.reshape(-1)
    obs, after = steps["agents", "observation"].numpy(), steps["next", "agents"]
    state = SimpleSpreadState(
        obs[..., 2:4], obs[..., :2], obs[:, 0, 4:10].reshape(-1, 3, 2) + obs[:, :1, 2:4]
    )
    step = jax.jit(jax.vmap(source.step, (None, 0, 0)))
    _, timestep = step(key(), state, np.int32(steps["agents", "action"].numpy()))
    np.testing.assert_allclose(after["observation"].numpy(), timestep.obs, atol=1e-5)
    np.testing.assert_allclose(after["reward"][..., 0].numpy(), timestep.reward, atol=1e-5)
    assert torch.equal(steps["next", "state"], after["observation"].flatten(1))


@pytest.mark.parametrize("trailing", [(), (1,)])
def test_a_partial_reset_restarts_all_agents_of_its_lanes_alone(trailing):
    env, twin = (to_torchrl(SPREAD, SHAPE, seed=0).append_transform(rl.StepCounter()) for _ in range(2))
    action = {("agents", "action"): torch.ones(*SHAPE, 3, dtype=int)}
    data, twins = (each.step_mdp(each.step(each.reset().update(action))) for each in (env, twin))
    mask = torch.tensor([[True, False, False], [False, False, True]])
    data = env.reset(data.set("_reset", mask.reshape(SHAPE + trailing)))
    assert torch.equal((data["agents", "observation"][..., :2] == 0).flatten(2).all(-1), mask)
    assert torch.equal(data["state"], data["agents", "observation"].flatten(2))
    after, twins = env.step(data.update(action))["next"], twin.step(twins.update(action))["next"]
    assert torch.equal((after["state"] == twins["state"]).all(-1), ~mask)
    assert torch.equal(after["step_count"][..., 0], 2 - mask.long())


def test_a_partial_reset_fills_in_what_a_group_lacks():
    env = to_torchrl(SPREAD, SHAPE, seed=0)
    first, mask = env.reset(), torch.tensor([[True, False, False], [False, False, True]])
    data = env.reset(env.full_action_spec.zero().set("_reset", mask))
    is_kept = (data["agents", "observation"] == first["agents", "observation"]).flatten(2).all(-1)
    assert torch.equal(is_kept, ~mask)


def test_an_agent_that_drops_out_is_masked_and_done_while_its_episode_goes_on():
    data = to_torchrl(Race(), 2, grouped=True).rollout(6, break_when_any_done=False)[0]
    assert data["agents", "mask"].int().tolist() == [[1, 1, 1], [0, 1, 1], [0, 0, 1]] * 2
    assert (
        data["next", "agents", "terminated"][..., 0].int().tolist() == [[1, 0, 0], [1, 1, 0], [1, 1, 1]] * 2
    )
    assert data["next", "done"][:, 0].tolist() == [False, False, True] * 2
    assert torch.equal(data["next", "agents", "reward"][..., 0].long(), data["agents", "action"])


def test_each_agent_has_its_own_string():
    env = to_torchrl(Chat(), 3)
    data = env.rand_action(env.reset())
    assert data.get(("cat", "observation")).tolist() == [["mew", "purr"]] * 3
    data["cat", "action"] = [["", "a"], ["ab", "abc"], ["abcd", ""]]
    assert env.step(data)["next", "cat", "reward"][..., 0].tolist() == [[0, 1], [2, 3], [4, 0]]


def test_a_loss_takes_a_groups_entries_as_they_are():
    from tensordict.nn import TensorDictModule
    from torchrl.objectives.value import GAE

    data = to_torchrl(SPREAD, SHAPE, seed=0).rollout(4)
    critic = TensorDictModule(torch.nn.Linear(18, 1), [("agents", "observation")], [("agents", "value")])
    estimator = GAE(gamma=0, lmbda=1, value_network=critic)
    estimator.set_keys(**{name: ("agents", name) for name in ("reward", "done", "terminated", "value")})
    assert torch.allclose(estimator(data)["value_target"], data["next", "agents", "reward"], atol=1e-6)


def test_without_groups_the_entries_stand_at_the_root():
    combined = wrappers.TransformReward(jaxenv.make(SPREAD), lambda reward: reward.sum())
    for env in (to_torchrl(Race(), grouped=False), to_torchrl(SPREAD, grouped=False), to_torchrl(combined)):
        assert (env.action_key, env.reward_key, env.action_spec.shape) == ("action", "reward", (3,))
    assert to_torchrl("TicTacToe-v0", 3).reward_spec.shape == (3, 2)


def test_bad_input_is_refused():
    class Reserved(Chat):
        observation_space = action_space = reward_space = spaces.Dict(next=spaces.Box(0, 1, (2,)))

    with pytest.raises(ValueError, match="a team cannot be named 'next'"):
        to_torchrl(Reserved())
    with pytest.raises(TypeError, match=r"rewards' axes.* are not in front"):
        to_torchrl(Duet(), grouped=True)
    with pytest.raises(TypeError, match="needs a Box of rewards"):
        to_torchrl(TAG, grouped=False)
    env = to_torchrl(SPREAD, SHAPE)
    with pytest.raises(KeyError, match=r"needs an \('agents', 'action'\) entry"):
        env.step(env.reset().set("action", torch.ones(*SHAPE, 3, dtype=int)))
    data = env.reset()
    with pytest.raises(ValueError, match="agents restart together"):
        env.reset(data.set(("agents", "_reset"), torch.ones(*SHAPE, 3, 1, dtype=bool)))
