import copy
import functools
import pickle

import numpy as np
import pytest

from jaxenv import spaces, wrappers
from jaxenv.interop import to_torchrl
from tests.interop.clockwork import Menagerie, TalkingClock, assert_clock_episodes, word
from tests.support import Clock, Duet, compilations

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:Creating .* inherits from WeightUpdaterBase"),
]
SHAPE = (2, 3)


@pytest.fixture(autouse=True)
def _libraries():
    global torch, rl, collectors, TensorDict
    import torch
    import torchrl.envs as rl
    from tensordict import TensorDict
    from torchrl import collectors

    torch.manual_seed(0)


def talking(shape=SHAPE, **options):
    return to_torchrl(TalkingClock(), shape, **{"seed": 0} | options)


def assert_words_fit_the_clocks(data):
    """Every string, whatever the batch's shape, is the one that the numbers beside it spell."""
    time, horizon = data["clock"][..., 0].numpy(), data["clock"][..., 1].numpy()
    words = np.vectorize(word)(time, horizon).tolist()
    assert data.get("word").tolist() == data.get("said").tolist() == words
    assert data.get("parity").tolist() == np.where(time % 2, "odd", "even").tolist()
    events = np.select([time == 0, time == horizon], ["none", "ring"], "tick")
    assert data.get("event").tolist() == events.tolist()


def assert_steps_are_worded(data, ends=3):
    assert_words_fit_the_clocks(data)
    assert_words_fit_the_clocks(data["next"])
    assert data["next", "done"].sum() >= ends


def whole_episodes(data, name="observation"):
    episodes = []
    for lane in data.reshape(-1, data.shape[-1]).unbind(0):
        episode = None
        for step in lane.unbind(0):
            episode, after = episode or [step[name].numpy()], step["next"]
            flags = (after[field].item() for field in ("reward", "terminated", "truncated"))
            episode.append((step["action"].item(), after[name].numpy(), *flags))
            if after["done"]:
                episodes.append(episode)
                episode = None
    return episodes


@pytest.mark.parametrize("shape", [(), 4, SHAPE])
@pytest.mark.parametrize("source", [TalkingClock(), Menagerie()], ids=["text", "every space"])
def test_torchrls_checker_passes(source, shape):
    env = to_torchrl(source, shape, seed=0)
    assert env.batch_size == np.empty(shape).shape
    rl.check_env_specs(env, break_when_any_done="both")


def test_pass_ordering_gives_padded_graphs_and_each_lanes_program():
    def fold_constants(tensordict):
        return tensordict.set("action", torch.zeros(2, dtype=int))

    env = to_torchrl("PassOrdering-v0", 2, seed=0, max_instructions=8, max_episode_steps=2)
    rl.check_env_specs(env)
    data = env.rollout(4, fold_constants, break_when_any_done=False)
    assert data["observation", "nodes", "opcode"].shape == (2, 4, 30)
    names = np.array(data.get(("next", "program")).tolist())
    assert (names[:, ::2] == names[:, 1::2]).all()
    assert len({name for name in names.flat if name.startswith("generated-")}) == 4


@pytest.mark.parametrize("shape", [(), SHAPE])
def test_episodes_and_words_are_the_sources_through_resets(shape):
    env = talking(shape).append_transform(rl.RewardSum())
    data = env.rollout(12 if shape else 40, break_when_any_done=False)
    assert_steps_are_worded(data)
    returns = assert_clock_episodes(whole_episodes(data, "clock"))
    assert data["next", "episode_reward"][data["next", "done"]].tolist() == returns


def test_words_in_a_rollout_that_stops_at_the_first_end():
    data = talking(4, seed=3).rollout(9)
    assert data.shape[-1] > 1
    assert_steps_are_worded(data, ends=1)


def test_words_in_step_and_maybe_reset():
    env, ends = talking(), 0
    data = env.reset()
    for _ in range(8):
        step, data = env.step_and_maybe_reset(env.rand_action(data))
        assert_steps_are_worded(step, ends=0)
        assert_words_fit_the_clocks(data)
        assert torch.equal(data["clock"][..., :1] == 0, step["next", "done"])
        ends += step["next", "done"].sum()
    assert ends >= 12


@pytest.mark.parametrize("shape", [(), SHAPE])
def test_words_in_a_collector_with_an_actor(shape):
    from tensordict.nn import TensorDictModule
    from torchrl.modules import ProbabilisticActor

    env, frames = talking(shape), 6 * np.empty(shape).size
    logits = TensorDictModule(torch.nn.Linear(4, 3), ["clock"], ["logits"])
    actor = ProbabilisticActor(
        logits, ["logits"], spec=env.action_spec, distribution_class=torch.distributions.Categorical
    )
    collector = collectors.Collector(
        env, actor, frames_per_batch=frames, total_frames=6 * frames, auto_register_policy_transforms=False
    )
    batches = list(collector)  # checked only afterwards, so that a later batch must not have changed them
    collector.shutdown()
    for batch in batches:
        assert_steps_are_worded(batch, ends=1)
    data = torch.cat([batch.filter_non_tensor_data() for batch in batches], -1)
    assert_clock_episodes(whole_episodes(data, "clock"))
    assert len(data["action"].unique()) > 1


@pytest.mark.parametrize("shape", [(), 4])
def test_words_in_a_serial_env(shape):
    env = rl.SerialEnv(2, functools.partial(talking, shape))
    env.set_seed(0)
    assert_steps_are_worded(env.rollout(9), ends=1)
    assert_steps_are_worded(data := env.rollout(20, break_when_any_done=False))
    assert_clock_episodes(whole_episodes(data, "clock"))
    env.close()


def test_words_in_a_parallel_env_whose_unseeded_workers_differ():
    env = rl.ParallelEnv(2, functools.partial(to_torchrl, TalkingClock(), 4), mp_start_method="spawn")
    try:
        assert len(env.reset()["clock"][..., 2].unique()) == 8
        env.set_seed(0)
        assert_steps_are_worded(env.rollout(9), ends=1)
        assert_steps_are_worded(data := env.rollout(12, break_when_any_done=False))
        assert_clock_episodes(whole_episodes(data, "clock"))
    finally:
        env.close()


def after_one_step(env):
    """Seed 1 gives no lane a horizon of 1."""
    env.set_seed(1)
    return env.step_mdp(env.rand_step(env.reset()))


@pytest.mark.parametrize("trailing", [(), (1,)])
def test_a_mask_restarts_just_its_lanes(trailing):
    env = talking().append_transform(rl.StepCounter())
    data, mask = after_one_step(env), torch.tensor([[True, False, False], [False, True, True]])
    before = data["clock"].clone()
    data = env.reset(data.set("_reset", mask.reshape(SHAPE + trailing)))
    assert_words_fit_the_clocks(data)
    assert torch.equal(data["clock"][~mask], before[~mask])
    assert not torch.isin(data["clock"][mask][:, 2], before).any()
    assert torch.equal(data["step_count"][..., 0], (~mask).long())
    after = env.rand_step(data)["next"]
    assert after["clock"][..., 0].tolist() == after["step_count"][..., 0].tolist() == [[1, 2, 2], [2, 1, 1]]
    assert torch.equal(after["clock"][..., 1:], data["clock"][..., 1:])


def test_a_mask_alone_reports_the_other_lanes_observations():
    env, mask = talking(), torch.tensor([[True, False, False], [False, False, True]])
    before = after_one_step(env)
    data = env.reset(TensorDict({"_reset": mask}, SHAPE))
    assert torch.equal(data["clock"][~mask], before["clock"][~mask])
    assert data["clock"][mask][:, 0].tolist() == [0, 0]
    assert (
        data.get("word").tolist() == np.vectorize(word)(data["clock"][..., 0], data["clock"][..., 1]).tolist()
    )


def test_lanes_that_are_done_sit_out_until_all_are():
    env = to_torchrl(wrappers.Checked(Clock()), 4, seed=1)  # a step after the end would raise
    data = env.rollout(9, break_when_any_done=False, break_when_all_done=True)
    time, horizon = data["next", "observation"][:, -1, :2].T
    assert time.tolist() == horizon.clamp(max=4).tolist()
    assert len(time.unique()) > 1
    with pytest.raises(ValueError, match="after the episode had ended"):
        env.rand_step()


def test_seeds_and_copies_reproduce_and_a_new_instance_compiles_nothing():
    def clocks(env):
        return env.rollout(8, break_when_any_done=False)["clock"]

    env = talking()
    first = clocks(env)
    with compilations() as compiled:
        assert not torch.equal(clocks(env), first)
        env.set_seed(0)
        assert torch.equal(clocks(env), first)
        assert not torch.equal(clocks(talking(seed=None)), clocks(talking(seed=None)))
    assert compiled == []
    copies = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    expected = clocks(env)
    assert all(torch.equal(clocks(each), expected) for each in copies)


def test_a_seed_in_mid_episode_keeps_the_state_and_decides_what_follows():
    def restarted(seed):
        env = talking()
        data = after_one_step(env)
        env.set_seed(seed)
        return env.reset(data.set("_reset", torch.arange(6).reshape(SHAPE) == 0))["clock"].flatten(0, 1)

    assert torch.equal(restarted(1), restarted(1))
    assert (restarted(1) != restarted(2)).any(-1).tolist() == [True] + [False] * 5


def test_writes_to_tensors_do_not_reach_the_state():
    env, twin = talking(), talking()
    after_one_step(env).filter_non_tensor_data().apply_(lambda tensor: tensor.fill_(0))
    after_one_step(twin)
    assert torch.equal(env.rand_step()["next", "clock"], twin.rand_step()["next", "clock"])


def test_every_kind_of_action_arrives():
    env = to_torchrl(Menagerie(), 4, seed=0)
    data = env.rand_action(env.reset())
    action = data["action"]
    action["pair", "1"] = torch.full((1, 1), 1.5, dtype=torch.float64, requires_grad=True).expand(4, 2)
    action["sequence", "length"].fill_(3)
    action["word"] = ["", "a", "Åre", "four"]
    after = env.step(data)["next"]
    sums = action["pair", "0"] + 3 + action["dials"].sum(-1) + action["sequence", "values"].sum(-1)
    assert after["reward"][:, 0].tolist() == (sums + torch.tensor([0, 1, 4, 4])).tolist()
    assert after["sequence", "values"].tolist() == [[1, 0, 0, 0, 0, 0, 0, 0]] * 4
    assert after.get("parities").tolist() == [("odd", ("even", "odd")[n % 2]) for n in after["dials"][:, 1]]
    assert env.rand_step()["next", "reward"].isfinite().all()


def test_without_strings_text_and_labels_are_tensors():
    env = talking(strings=False)
    rl.check_env_specs(env)
    data = after_one_step(env)
    assert data["parity"].tolist() == [[1, 1, 1]] * 2
    assert (data["word", "bytes"][..., 0] == ord("1")).all()


def test_pictures_and_devices():
    from torchrl.record import PixelRenderTransform

    env = talking(from_pixels=True, device="cpu")
    rl.check_env_specs(env)
    data = env.rollout(6, break_when_any_done=False)
    assert data.device == torch.device("cpu")
    assert_steps_are_worded(data)
    assert torch.equal(data["pixels"][..., 0, 0, 0].float(), data["clock"][..., 0])
    drawn = talking().append_transform(PixelRenderTransform()).rollout(6, break_when_any_done=False)
    assert torch.equal(drawn["next", "pixels"][..., 0, 0, 0].float(), drawn["next", "clock"][..., 0])


def test_entries_give_way_to_torchrls_keys_and_rewards_may_be_several():
    class Echo(Duet):
        observation_space = spaces.Dict(reward=Clock.observation_space)

        def observe(self, state):
            return {"reward": super().observe(state)}

    env = to_torchrl(Echo(), 3)
    rl.check_env_specs(env)
    after = env.rand_step(env.reset())["next"]
    assert after["info_action"].shape == after["time_left"].shape == (3,)
    assert (after["reward"].tolist(), after["observation", "reward"].shape) == ([[1, 2]] * 3, (3, 4))


def test_bad_input_is_refused():
    env = talking()
    with pytest.raises(RuntimeError, match="call reset before step"):
        env.rand_step()
    data = env.reset()
    with pytest.raises(KeyError, match="needs an 'action'"):
        env.step(data)
    with pytest.raises(ValueError, match=r"action must have shape \(2, 3\)"):
        env.step(data.set("action", torch.eye(3, dtype=int).expand(2, 3, 3)))
    with pytest.raises(ValueError, match=r"'_reset' must be bools of shape \(2, 3\) or \(2, 3, 1\)"):
        env.reset(data.set("_reset", torch.ones(2, 3, 2, dtype=bool)))
    with pytest.raises(ValueError, match="num_envs must be at least 1"):
        talking(0)
