"""Our environments as Gymnasium's, with its checker and its `SyncVectorEnv` as oracles."""

import copy
import itertools
import os
import pickle
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces as theirs
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from jax.experimental import checkify

import jaxenv
from jaxenv import Outcome, spaces, wrappers
from jaxenv.interop import to_gymnasium, to_gymnasium_vector
from jaxenv.interop._gymnasium._spaces import to_space
from jaxenv.interop._stepper import _program
from tests.interop.outbound import WORDS, Echo, TalkingClock, assert_the_sources_own
from tests.support import Clock, Duet, compilations

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*A Box observation space (minimum|maximum) value is -?infinity",
    "ignore:.*Not able to test alternative render modes",
)

LANES = 4  # as many as a Clock has observations, so that a mask on the wrong axis would fit
ACTIONS = np.random.default_rng(0).integers(3, size=(30, LANES))
every_mode = pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.value)


def vector(mode=AutoresetMode.NEXT_STEP, **options):
    return to_gymnasium_vector(TalkingClock(), LANES, autoreset_mode=mode, **options)


def in_sync(mode):
    return SyncVectorEnv([lambda: to_gymnasium(TalkingClock())] * LANES, autoreset_mode=mode)


def play(env, **reset):
    """Everything that a vector environment gives, with manual resets where it wants them."""
    seen = [env.reset(**reset)]
    for actions in ACTIONS:
        seen.append(env.step(actions))
        done = seen[-1][2] | seen[-1][3]
        if env.metadata["autoreset_mode"] is AutoresetMode.DISABLED and done.any():
            seen.append(env.reset(options={"reset_mask": done}))
    return seen


def assert_equal(actual, expected):
    assert data_equivalence(actual, expected, exact=True), f"{actual}\nis not\n{expected}"


def plainly(tree):
    """Without dtypes: a `SyncVectorEnv` widens the numbers in its infos."""
    if isinstance(tree, dict):
        return {name: plainly(part) for name, part in tree.items()}
    if isinstance(tree, (np.ndarray, tuple, list)):
        return [plainly(part) for part in tree]
    return tree


def test_episodes_are_the_sources_own_and_each_is_a_fresh_draw():
    env, actions = (
        gymnasium.wrappers.RecordEpisodeStatistics(to_gymnasium(TalkingClock())),
        iter(ACTIONS.flat),
    )
    ends, tags = set(), set()
    for episode in range(16):
        first, _ = env.reset(seed=None if episode else 0)
        steps, info = [], {}
        while "episode" not in info:
            *step, info = env.step(action := next(actions))
            steps.append((action, *step))
            assert [type(each) for each in step[1:]] == [float, bool, bool]
        assert info["episode"]["r"] == assert_the_sources_own(first, steps)
        ends.add(steps[-1][-2:])
        tags.add(tuple(first[2:]))
    assert ends == {(True, False), (False, True), (True, True)}
    assert len(tags) == 16


def test_the_checker_passes_and_frames_are_drawn():
    env = to_gymnasium(TalkingClock(), render_mode="rgb_array")
    check_env(env)
    assert env.metadata == {"render_modes": ["rgb_array"], "render_fps": 7}
    env.reset(seed=0)
    env.step(0)
    assert_equal(env.render(), np.ones((2, 3, 3), np.uint8))

    listing = to_gymnasium(TalkingClock(), render_mode="rgb_array_list")
    listing.reset(seed=0)
    listing.step(0)
    assert [frame.max() for frame in listing.render()] == [0, 1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*pkg_resources")
def test_human_rendering_shows_each_frame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    with to_gymnasium(TalkingClock(), render_mode="human") as env:
        env.reset(seed=0)
        env.step(0)
        assert env.window.get_at((0, 0))[:3] == (1, 1, 1)


def test_text_and_labels_in_info_are_decoded():
    env = to_gymnasium(TalkingClock())
    obs, info = env.reset(seed=0)
    assert info["word"] == "zero"
    obs, *_, info = env.step(2)
    expected = {"action": "run", "word": WORDS[1], "time_left": int(obs[1]) - 1, "drawn": {"tag": obs[2:]}}
    assert_equal(info, expected)


class Gossip(Clock):
    info_space = spaces.Dict(
        heard=spaces.Dict(names=spaces.Text(2).expand(2)),
        route=spaces.Sequence(spaces.NamedDiscrete(["n", "s"]), 2),
    )

    def info(self, state):
        return self.info_space.encode({"heard": {"names": ["al", ""]}, "route": ["s"]}) | {
            "pair": (state.time, 2)
        }


def test_nested_entries_of_info_are_decoded():
    info = to_gymnasium(Gossip()).reset(seed=0)[1]
    assert info == {"action": 0, "heard": {"names": ["al", ""]}, "route": ["s"], "pair": (0, 2)}


def test_a_seed_or_a_generator_decides_the_episodes():
    def starts(seed=None, generator=None):
        env = to_gymnasium(TalkingClock())
        if generator is not None:
            env.np_random = np.random.default_rng(generator)
        return [tuple(env.reset(seed=seed)[0]), tuple(env.reset()[0])]

    runs = [starts(), starts(), starts(0), starts(1), starts(2**32), starts(generator=0), starts(generator=1)]
    assert len(set(itertools.chain(*runs))) == 14
    assert (starts(np.int64(1)), starts(generator=1)) == (runs[3], runs[6])


@every_mode
def test_each_autoreset_mode_gives_what_a_sync_vector_env_does(mode):
    ours, sync = vector(mode), in_sync(mode)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (sync.observation_space, sync.action_space)
    seen = play(ours, seed=5)
    for actual, expected in zip(seen, play(sync, seed=5), strict=True):
        assert_equal(actual[:-1], expected[:-1])
        assert plainly(actual[-1]) == plainly(expected[-1])
    flags = {pair for step in seen if len(step) == 5 for pair in zip(step[2], step[3], strict=True)}
    assert len(flags) == 4
    assert any("final_obs" in step[-1] for step in seen) == (mode is AutoresetMode.SAME_STEP)


@every_mode
def test_lists_of_seeds_and_masks_work_as_in_a_sync_vector_env(mode):
    def observations(env):
        seen = [env.reset(seed=[7, 3, 7, 2**40])[0], env.step(ACTIONS[0])[0]]
        seen.append(env.reset(seed=[None, 9, 9, None], options={"reset_mask": np.arange(4) != 2})[0])
        seen.append(env.reset(seed=1, options={"reset_mask": np.arange(4) == 2})[0])
        return [*seen, env.step(ACTIONS[1])[0], env.reset()[0]]

    seen = observations(vector(mode))
    assert_equal(seen, observations(in_sync(mode)))
    assert_equal(seen[0][0], seen[0][2])


def test_instances_keep_their_own_mode():
    envs = [vector(mode.value) for mode in AutoresetMode]
    assert [env.metadata["autoreset_mode"] for env in envs] == list(AutoresetMode)


@every_mode
def test_record_episode_statistics_counts_right(mode):
    def episodes(env):
        play(env := RecordEpisodeStatistics(env), seed=0)
        return list(zip(env.return_queue, env.length_queue, strict=True))

    if mode is AutoresetMode.SAME_STEP and gymnasium.__version__ < "1.4":
        # This wrapper then skips each episode's first step, around Gymnasium's own environments too.
        assert episodes(vector(mode)) == episodes(in_sync(mode))
        return
    expected = []
    for step in play(to_gymnasium_vector(wrappers.EpisodeStats(Clock()), LANES, autoreset_mode=mode), seed=0):
        if len(step) == 5:
            info, done = step[4].get("final_info", step[4]), step[2] | step[3]
            expected += zip(info["episode_return"][done], info["episode_length"][done], strict=True)
    assert len(expected) > 20
    assert episodes(vector(mode)) == expected


def test_infos_can_be_listed_by_lane_and_lanes_are_drawn():
    env = DictInfoToList(vector(render_mode="rgb_array"))
    env.reset(seed=0)
    assert [info["action"] for info in env.step(np.array([0, 1, 2, 1]))[4]] == ["rest", "walk", "run", "walk"]
    infos = env.reset(options={"reset_mask": np.array([True, False, False, True])})[1]
    assert [info.get("word") for info in infos] == ["zero", None, None, "zero"]
    assert [frame.max() for frame in env.render()] == [0, 1, 1, 0]


@every_mode
def test_what_is_handed_out_is_the_users_own(mode):
    def scribbling(call):
        def scribbled(*arguments, **options):
            result = call(*arguments, **options)
            kept = copy.deepcopy(result)
            for leaf in jax.tree.leaves(result):
                leaf[...] = 1
            return kept

        return scribbled

    env = vector(mode)
    env.reset, env.step = scribbling(env.reset), scribbling(env.step)
    assert_equal(play(env, seed=0), play(vector(mode), seed=0))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_the_same_point(clone):
    for env, action in (to_gymnasium(TalkingClock()), 1), (vector(), ACTIONS[0]):
        clone(env).reset(seed=0)
        env.reset(seed=0)
        twin = clone(env)
        assert_equal([env.step(action), env.reset()], [twin.step(action), twin.reset()])


def test_nothing_compiles_again_for_another_instance_or_parameter():
    play(vector(), seed=0)
    with compilations() as seen:
        rewards = play(vector(pay=2.0), seed=0)[1][1]
    assert seen == []
    assert rewards.tolist() == (2 + ACTIONS[0]).tolist()


class Level(NamedTuple):
    number: jax.Array
    key: jax.Array


class Ladder(jaxenv.Env):
    """Each episode is one step, a level above the last. Its state holds a typed key."""

    observation_space = spaces.Discrete(100)
    action_space = spaces.Discrete(2)

    def initial(self, key):
        return Level(0, key)

    def restart(self, key, state):
        return Level(state.number + 1, key)

    def transition(self, key, state, action):
        return state, Outcome(1.0, True)

    def observe(self, state):
        return state.number


def test_what_outlives_an_episode_is_kept_until_a_seed_is_given():
    env = to_gymnasium_vector(Ladder(), 1)
    seen = [
        env.reset(),
        env.step([0]),
        env.step([0]),
        env.reset(),
        copy.deepcopy(env).reset(),
        env.reset(seed=0),
    ]
    assert [each[0].item() for each in seen] == [0, 0, 1, 2, 3, 0]


def test_checked_raises_for_a_bad_action_but_not_at_a_next_step_reset():
    env = to_gymnasium_vector(wrappers.Checked(Ladder()), 1)
    env.reset(seed=0)
    with pytest.raises(checkify.JaxRuntimeError, match="the action is outside"):
        env.step([2])
    assert [env.step([0])[2].item() for _ in range(3)] == [True, False, True]


EVERYTHING = spaces.Dict(
    choices=spaces.Tuple(
        [spaces.NamedDiscrete(["a", "b"]), spaces.Discrete(3, shape=2), spaces.MultiBinary(2)]
    ),
    graph=spaces.Graph(spaces.Dict(kind=spaces.Discrete(2), size=spaces.Box(1, 2, ())), None, 3, 2),
    names=spaces.Text(3).expand(2),
    number=spaces.Box(-1, 1, ()),
    path=spaces.Sequence(spaces.Box(0.5, 1, ()), 3, min_length=1),
    words=spaces.Sequence(spaces.Text(4), 2),
)
SAID = {
    "choices": (1, np.array([2, 0]), np.array([0, 1], np.int8)),
    "graph": theirs.GraphInstance(
        np.array([[0, 1, 1.5], [1, 0, 2]], np.float32), np.array([0]), np.array([[1, 0]], np.int32)
    ),
    "names": ("é!", ""),
    "number": np.array(0.25, np.float32),
    "path": np.array([0.5, 0.75], np.float32),
    "words": ("ok",),
}
SAID_PADDED = {
    "choices": SAID["choices"],
    "graph": {
        "nodes": {"kind": np.int32([1, 0, 0]), "size": np.float32([1.5, 2, 0])},
        "senders": np.int32([1, 0]),
        "receivers": np.int32([0, 0]),
        "num_nodes": 2,
        "num_edges": 1,
    },
    "names": {"bytes": np.uint8([[0xC3, 0xA9, 0x21], [0, 0, 0]]), "length": np.array([3, 0])},
    "number": SAID["number"],
    "path": {"values": np.float32([0.5, 0.75, 0]), "length": 2},
    "words": {
        "values": {"bytes": np.uint8([[0x6F, 0x6B, 0, 0], [0] * 4]), "length": np.int32([2, 0])},
        "length": 1,
    },
}


class Judge(Echo):
    """Earns 1 for the action that `SAID` stands for."""

    def transition(self, key, state, action):
        graph = {
            "nodes": [{"kind": 1, "size": 1.5}, {"kind": 0, "size": 2}],
            "senders": [1],
            "receivers": [0],
        }
        meant = self.space.encode(SAID | {"choices": ("b", [2, 0], [0, 1]), "graph": graph})
        is_right = jax.tree.reduce(jnp.logical_and, jax.tree.map(jnp.array_equal, action, meant))
        return super().transition(key, state, action)[0], Outcome(is_right, False)


def test_spaces_become_their_counterparts():
    space = to_space(EVERYTHING)
    assert space["choices"] == theirs.Tuple(
        [theirs.Discrete(2), theirs.MultiDiscrete([3, 3]), theirs.MultiBinary(2)]
    )
    nodes = theirs.Box(np.float32([0, 0, 1]), np.float32([1, 1, 2]))
    assert space["graph"] == theirs.Graph(nodes, theirs.Discrete(1))
    assert space["path"] == theirs.Sequence(theirs.Box(0.5, 1, ()), stack=True)
    assert isinstance(space["words"].feature_space, theirs.Text)
    assert to_space(EVERYTHING["path"], padded=True) == theirs.Dict(
        length=theirs.Discrete(4), values=theirs.Box(0, 1, (3,))
    )
    assert to_space(spaces.Box(0, 1, (2,), jnp.bfloat16)) == theirs.Box(0, 1, (2,))
    assert to_space(spaces.MultiDiscrete([2, 3])) == theirs.MultiDiscrete([2, 3])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("names", ("éé", "")),
        ("path", np.ones(0, np.float32)),
        ("path", np.ones(4, np.float32)),
        ("path", np.zeros(2, np.float32)),
        ("words", ("a", "b", "c")),
        ("graph", SAID["graph"]._replace(nodes=np.ones((4, 3), np.float32))),
        ("graph", SAID["graph"]._replace(edge_links=np.array([[0, 2]]))),
        ("graph", SAID["graph"]._replace(edges=None)),
    ],
)
def test_spaces_hold_only_what_the_environment_can_take(name, value):
    space = to_space(EVERYTHING[name])
    assert SAID[name] in space
    assert value not in space


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*we recommend using a symmetric and normalized space")
@pytest.mark.parametrize(("padded", "said"), [(False, SAID), (True, SAID_PADDED)], ids=["unpadded", "padded"])
def test_every_kind_of_value_goes_in_and_comes_out(padded, said):
    env = to_gymnasium(Judge(EVERYTHING), padded=padded)
    env.reset(seed=0)
    obs, reward, *_ = env.step(said)
    assert reward == 1
    assert_equal(obs, said)
    assert obs in env.observation_space
    check_env(env)


@pytest.mark.slow
def test_every_kind_of_value_is_batched_as_in_a_sync_vector_env():
    ours = to_gymnasium_vector(Judge(EVERYTHING), 3, autoreset_mode="SameStep")
    sync = SyncVectorEnv([lambda: to_gymnasium(Judge(EVERYTHING))] * 3, autoreset_mode="SameStep")
    assert_equal(ours.reset(seed=0), sync.reset(seed=0))
    ours.action_space.seed(0)
    for _ in range(6):
        actions = ours.action_space.sample()
        assert_equal(step := ours.step(actions), sync.step(actions))
        assert step[0] in ours.observation_space
    assert [obs["words"] for obs in step[4]["final_obs"]] == list(actions["words"])


class Overflowing(Echo):
    def observe(self, state):
        return state.heard._replace(length=jnp.int32(3))


def started(env):
    env.reset(seed=0)
    return env


def stepped_to_an_end(env):
    for actions in ACTIONS[:5]:
        env.step(actions)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: to_gymnasium(Clock()).step(0), gymnasium.error.ResetNeeded, r"reset\(\) before step"),
        (lambda: vector().step(ACTIONS[0]), gymnasium.error.ResetNeeded, r"reset\(\) before step"),
        (lambda: vector(render_mode="rgb_array").render(), gymnasium.error.ResetNeeded, "before render"),
        (
            lambda: vector().reset(options={"reset_mask": [True] * 4}),
            gymnasium.error.ResetNeeded,
            "reset_mask",
        ),
        (lambda: stepped_to_an_end(started(vector("Disabled"))), gymnasium.error.ResetNeeded, "has ended"),
        (lambda: started(vector()).reset(options={"reset_mask": np.ones(4)}), ValueError, "must be bools"),
        (lambda: vector().reset(options={"low": 0}), ValueError, "no option 'low'"),
        (lambda: vector().reset(seed=[1, 2]), ValueError, "num_envs=4 entries, got 2"),
        (lambda: vector().reset(seed=-1), ValueError, "seed must be at least 0"),
        (lambda: started(vector()).step(ACTIONS[0, :3]), ValueError, r"actions must have shape \(4,\)"),
        (lambda: started(vector()).step(ACTIONS[0] + 2**32), ValueError, "which int32 cannot"),
        (lambda: started(to_gymnasium(TalkingClock())).step(0.5), ValueError, "action holds 0.5"),
        (
            lambda: started(to_gymnasium(Judge(EVERYTHING))).step(SAID | {"words": ("a",) * 3}),
            ValueError,
            "has 3",
        ),
        (
            lambda: to_gymnasium(Overflowing(spaces.Text(2))).reset(),
            ValueError,
            "3 bytes, but max_length is 2",
        ),
        (lambda: vector("same"), ValueError, "autoreset_mode must be"),
        (lambda: vector(render_mode="ansi"), ValueError, "no render_mode 'ansi'"),
        (lambda: to_gymnasium(Clock(), render_mode="rgb_array"), ValueError, "Clock defines no render"),
        (lambda: to_gymnasium(Duet()), TypeError, "one number for a reward.*TransformReward"),
        (lambda: to_gymnasium(jaxenv.make_vec(Clock(), 2)), TypeError, "cannot go around Batch"),
        (lambda: to_gymnasium_vector(Clock(), 0), ValueError, "num_envs must be at least 1"),
    ],
)
def test_misuse_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_reset_mends_an_interrupted_step(monkeypatch):
    env = started(vector())
    step = env._lanes._step

    def interrupted(*arguments):
        step(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(env._lanes, "_step", interrupted)
        with pytest.raises(KeyboardInterrupt):
            env.step(ACTIONS[0])
    assert_equal(play(env, seed=0), play(vector(), seed=0))


def test_a_forked_worker_raises_where_jax_would_hang(monkeypatch):
    env = vector()
    monkeypatch.setattr(_program, "_OWN_PROCESS", os.getppid())
    for call in env.reset, vector:
        with pytest.raises(RuntimeError, match="context='spawn'"):
            call()


@pytest.mark.slow
def test_the_benchmark_runs(monkeypatch, capsys):
    from benchmarks import gymnasium_vector

    monkeypatch.setattr("sys.argv", ["gymnasium_vector", "--lanes", "2", "--total-steps", "4"])
    gymnasium_vector.main()
    lanes, *figures = capsys.readouterr().out.splitlines()[-1].strip("|").split("|")
    assert int(lanes) == 2
    assert [float(figure) >= 0 for figure in figures] == [True] * 5
