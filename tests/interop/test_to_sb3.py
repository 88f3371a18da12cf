"""Our environments as a Stable-Baselines3 `VecEnv`, with its `make_vec_env` and its PPO as oracles."""

import importlib
import pickle

import gymnasium
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.interop import to_gymnasium, to_sb3
from tests.interop.outbound import Echo, TalkingClock, assert_the_sources_own
from tests.support import TASKS, Clock, Duet

pytestmark = pytest.mark.slow

LANES = 4
ACTIONS = np.random.default_rng(0).integers(3, size=(20, LANES))


@pytest.fixture(scope="module")
def sb3():
    torch = importlib.import_module("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more only wait for each other, on networks this small
    for module in "env_checker", "env_util", "evaluation":
        importlib.import_module(f"stable_baselines3.common.{module}")
    yield importlib.import_module("stable_baselines3")
    torch.set_num_threads(threads)


def seeded(env, seed=0):
    env.seed(seed)
    return env


def without_times(infos):
    for info in infos:
        info.get("episode", {}).pop("t", None)
    return infos


def test_episodes_are_the_sources_own():
    env = seeded(to_sb3(TalkingClock(), LANES))
    firsts, episodes, ends = list(env.reset()), [[] for _ in range(LANES)], []
    for actions in ACTIONS:
        for lane, (obs, reward, done, info) in enumerate(zip(*env.step(actions), strict=True)):
            final = info["terminal_observation"] if done else obs
            # SB3 has no flag for a termination at the time limit, so that comes from the clock's time.
            flags = done and not info["TimeLimit.truncated"], final[0] == Clock.max_episode_steps
            episodes[lane].append((actions[lane], final, reward, *flags))
            assert ("episode" in info) == ("terminal_observation" in info) == done
            if done:
                assert info["episode"]["r"] == assert_the_sources_own(firsts[lane], episodes[lane])
                assert info["episode"]["l"] == len(episodes[lane])
                firsts[lane], episodes[lane] = obs, []
                ends.append(flags)
    assert set(ends) == {(True, False), (False, True), (True, True)}


def test_it_gives_what_make_vec_env_does(sb3):
    ours = seeded(to_sb3(TalkingClock(), LANES, render_mode="rgb_array"), 3)
    dummy = sb3.common.env_util.make_vec_env(
        lambda: to_gymnasium(TalkingClock(), render_mode="rgb_array"), LANES, seed=3
    )
    assert (ours.observation_space, ours.action_space) == (dummy.observation_space, dummy.action_space)
    assert ours.metadata["render_fps"] == 7
    for _ in range(2):  # the seeds hold for one reset
        np.testing.assert_equal(ours.reset(), dummy.reset())
        for actions in ACTIONS:
            (*actual, infos), (*expected, dummy_infos) = ours.step(actions), dummy.step(actions)
            for array, wanted in zip(actual, expected, strict=True):
                np.testing.assert_array_equal(array, wanted, strict=True)
                array[...] = 1  # as PPO writes to the rewards
            np.testing.assert_equal(without_times(infos), without_times(dummy_infos))
            np.testing.assert_equal(ours.reset_infos, dummy.reset_infos)
        np.testing.assert_array_equal(ours.render(), dummy.render(), strict=True)
    twin = pickle.loads(pickle.dumps(ours))
    np.testing.assert_equal(twin.step(ACTIONS[0])[:3], ours.step(ACTIONS[0])[:3])


def test_sb3s_checker_accepts_to_gymnasium(sb3):
    sb3.common.env_checker.check_env(
        to_gymnasium(TalkingClock(), render_mode="rgb_array"), skip_render_check=False
    )


def test_vec_monitor_agrees_and_vec_normalize_leaves_the_scores(sb3):
    vec_env = sb3.common.vec_env
    model = sb3.PPO("MlpPolicy", to_sb3(TalkingClock(), LANES), seed=0)

    def scores(wrap):
        env = wrap(seeded(to_sb3(TalkingClock(), LANES)))
        return sb3.common.evaluation.evaluate_policy(model, env, 12, return_episode_rewards=True)

    plain = scores(lambda env: env)
    assert len(set(plain[0])) > 2
    assert scores(lambda env: vec_env.VecNormalize(env, norm_obs=False)) == plain
    with pytest.warns(UserWarning, match="already wrapped with a `Monitor`"):
        assert scores(vec_env.VecMonitor) == plain

    normalized, raw = (
        vec_env.VecNormalize(seeded(to_sb3(TalkingClock(), LANES))),
        seeded(to_sb3(TalkingClock(), LANES)),
    )
    normalized.reset(), raw.reset()
    for actions in ACTIONS[:4]:
        for info, raw_info in zip(normalized.step(actions)[3], raw.step(actions)[3], strict=True):
            if "episode" in info:
                expected = normalized.normalize_obs(raw_info["terminal_observation"])
                np.testing.assert_array_equal(info["terminal_observation"], expected)


def test_ppo_learns_cartpole(sb3):
    env = to_sb3("CartPole-v1", 32)
    model = sb3.PPO(
        "MlpPolicy", env, n_steps=32, batch_size=256, n_epochs=8, learning_rate=2e-3, gamma=0.98, seed=0
    )
    model.learn(20_000)
    assert len(model.ep_info_buffer) == 100  # what the logs' ep_rew_mean comes from
    assert sb3.common.evaluation.evaluate_policy(model, env, 32)[0] > 120  # random actions score 22


class Picky(Echo):
    observation_space = spaces.Tuple(
        [spaces.Sequence(spaces.Discrete(3), 2), spaces.Box(0, 1, ()), spaces.Discrete(2, shape=(2, 2))]
    )

    def observe(self, state):
        return self.observation_space[0].encode([2]), 0.5, state.heard


def test_nested_and_padded_observations_become_a_flat_dict_that_ppo_takes(sb3):
    env = to_sb3(Picky(spaces.Discrete(2, shape=(2, 2))), 2)
    env.reset()
    obs = env.step(np.array([[0, 1, 1, 0]] * 2))[0]
    assert {name: rows[0].tolist() for name, rows in obs.items()} == {
        "observation/0/length": 1,
        "observation/0/values": [2, 0],
        "observation/1": [0.5],
        "observation/2": [0, 1, 1, 0],
    }
    model = sb3.PPO("MultiInputPolicy", env, n_steps=4, batch_size=8, n_epochs=1).learn(8)
    assert [episode["l"] for episode in model.ep_info_buffer] == [3, 3]


def test_the_documented_policy_takes_every_task_for_one_agent(sb3):
    tasks = [id for id in TASKS if jaxenv.make(id).reward_space.shape == ()]
    assert any(id.startswith("MiniGrid") for id in tasks)
    for id in tasks:
        env = to_sb3(id, 2)
        policy = (
            "MultiInputPolicy" if isinstance(env.observation_space, gymnasium.spaces.Dict) else "MlpPolicy"
        )
        model = sb3.PPO(policy, env, n_steps=2, batch_size=4)
        assert model.predict(env.observation_space.sample())[0] in env.action_space


def test_ppo_sees_minigrids_own_numbers(sb3):
    env = to_sb3("MiniGrid-Empty-5x5-v0", 2)
    expected = to_gymnasium("MiniGrid-Empty-5x5-v0").reset(seed=0)[0]["image"]
    np.testing.assert_array_equal(env.reset()["image"][0], expected)
    model = sb3.PPO("MultiInputPolicy", env, n_steps=4, batch_size=8, n_epochs=1).learn(8)
    np.testing.assert_array_equal(model.rollout_buffer.observations["image"][0], expected)


@pytest.mark.parametrize(
    ("shape", "has_cnn"),
    [((36, 36, 3), True), ((3, 36, 40), True), ((35, 80, 3), False), ((3, 80, 35), False)],
)
def test_a_picture_goes_to_the_cnn_if_that_fits(sb3, shape, has_cnn):
    space = spaces.Dict(picture=spaces.Box(0, 255, shape, np.uint8))
    env = to_sb3(wrappers.TransformObservation(Clock(), lambda _: space.zeros(), space), 2)
    extractor = sb3.PPO("MultiInputPolicy", env).policy.features_extractor.extractors["picture"]
    assert isinstance(extractor, sb3.common.torch_layers.NatureCNN) == has_cnn


def test_a_scalar_float_action_and_a_combined_reward(sb3):
    duet = wrappers.TransformReward(Duet(longest=1), lambda reward: reward.min())
    env = to_sb3(wrappers.TransformAction(duet, lambda x: (x > 0).astype(int), spaces.Box(-1, 1, ())), 2)
    assert env.action_space == gymnasium.spaces.Box(-1, 1, (1,))
    model = sb3.PPO("MlpPolicy", env, n_steps=2, batch_size=4, n_epochs=1).learn(4)
    assert [episode["r"] for episode in model.ep_info_buffer] == [3] * 4


def reset_with_options(env):
    env.set_options({"low": 0})
    env.reset()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: to_sb3(Echo(spaces.Dict(a=spaces.Discrete(2))), 2), TypeError, "TransformAction"),
        (lambda: to_sb3(Echo(spaces.Box(0, np.inf, (1,))), 2), TypeError, "finite bounds"),
        (lambda: to_sb3(Duet(), 2), TypeError, "one number for a reward.*to_pettingzoo"),
        (lambda: to_sb3("mpe/SimpleTag-v4", 2), TypeError, "to_pettingzoo and to_torchrl"),
        (lambda: to_sb3(TalkingClock(), LANES).step(ACTIONS[0]), RuntimeError, r"reset\(\) before step"),
        (lambda: to_sb3(TalkingClock(), LANES).get_images(), RuntimeError, "render_mode='rgb_array'"),
        (lambda: to_sb3(TalkingClock(), LANES).set_attr("pay", 1), AttributeError, "Pass parameters"),
        (lambda: to_sb3(TalkingClock(), LANES).env_method("jump"), AttributeError, "'jump'"),
        (lambda: reset_with_options(to_sb3(TalkingClock(), LANES)), ValueError, "no option 'low'"),
    ],
)
def test_misuse_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_seed_may_be_given_as_to_make_vec_env():
    later = to_sb3("CartPole-v1", LANES)
    later.seed(3)
    np.testing.assert_array_equal(to_sb3("CartPole-v1", LANES, seed=3).reset(), later.reset())
